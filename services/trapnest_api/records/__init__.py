"""The records: traits, rankings and the laying curve, and the stored summaries that they are read from."""
