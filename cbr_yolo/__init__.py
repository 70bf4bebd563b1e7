"""Cattle behavior from farm cameras. Every Python process imports this file, so it stays empty."""
