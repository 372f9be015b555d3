"""The wild-bird warning: sightings, the state of each guard, and the model files of its zones."""
