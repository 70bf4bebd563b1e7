"""Train and validate the scorers: one split, one set of metrics and one card for every method."""
