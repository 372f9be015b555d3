"""The live view of each barn: its nests, its devices and the day so far."""
