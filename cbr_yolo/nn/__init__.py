"""Torch modules and losses. Checkpoints store these class paths, so they must not move."""
