"""Training, the teacher and export: everything that needs torch at run time."""
