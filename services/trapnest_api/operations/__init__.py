"""The site's health and metrics, and the check of its record against what people saw."""
