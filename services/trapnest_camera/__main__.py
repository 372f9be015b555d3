"""Starts the camera service."""

from trapnest.service_runner import serve
from trapnest.settings import CameraSettings
from trapnest.site.feed import BusSiteFeed
from trapnest_camera.service import run

serve("camera", CameraSettings, run, BusSiteFeed)
