"""Load and run models, without torch."""
