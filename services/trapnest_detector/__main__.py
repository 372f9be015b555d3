"""Starts the detector service."""

from trapnest.service_runner import serve
from trapnest.settings import DetectorSettings
from trapnest.site.feed import BusSiteFeed
from trapnest_detector.service import run

serve("detector", DetectorSettings, run, BusSiteFeed)
