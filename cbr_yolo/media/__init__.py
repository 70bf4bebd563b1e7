"""Video and photos, with their timestamps."""
