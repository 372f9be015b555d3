"""The work of `trapnest eval`: scoring a model on labelled pictures, overall and by condition, and reporting that."""
