"""From detections to tracks, in true time."""
