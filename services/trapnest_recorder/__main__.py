"""Runs the recorder service."""

from trapnest.service_runner import serve
from trapnest.settings import RecorderSettings
from trapnest_recorder.service import run

serve("recorder", RecorderSettings, run)
