"""Farm scenes with known answers."""
