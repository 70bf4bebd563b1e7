"""From a depth frame to a cow's back, and what is measured on it."""
