"""Saves a site in one zip file, and restores it. `archive` describes the file."""
