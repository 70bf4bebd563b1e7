"""Herd records: one SQLite file, who is who, trends, alerts and exports."""
