"""Sensors: their readings, their places and limits in the site, and the messages that were rejected."""
