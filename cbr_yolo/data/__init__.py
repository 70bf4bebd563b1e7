"""Datasets, boxes and class names."""
