"""Injects faults into two barn boxes and an office: they are killed and cut off at random while a recording plays."""
