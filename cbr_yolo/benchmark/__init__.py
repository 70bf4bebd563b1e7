"""Sweeps over models under one protocol: the papers' tables, ablations and weather robustness."""
