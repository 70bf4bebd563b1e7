"""Body condition: passes, crops and depth preparation."""
