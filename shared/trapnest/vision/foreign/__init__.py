"""Loads the detectors of other projects: Ultralytics YOLOv5, v8, 11 and 26, YOLOX and YOLOv4."""

from trapnest.vision.foreign.recognition import recognise

__all__ = ["recognise"]
