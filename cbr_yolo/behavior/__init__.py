"""From tracks to bouts and a time budget."""
