"""Scores of predictions. Nothing here runs a model."""
