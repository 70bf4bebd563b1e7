"""Whole jobs that join the stages: the demo."""
