"""Runs the camera, the detector and the counter in one process, with no servers, for `trapnest analyze`.

It makes two passes. The first detects in the footage and writes a journal. The second counts from that journal, with
what the whole footage has taught about the camera.
"""
