"""Fit the detector to one farm's cameras: pick frames, label, repair, fine-tune."""
