"""The review of doubtful visits, and the corrections that people make."""
