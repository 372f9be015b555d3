"""The flock: its birds with their bands and pens, and the import of flock files and egg files."""
