"""Starts the api service."""

from trapnest.service_runner import serve
from trapnest.settings import ApiSettings
from trapnest_api.service import run

serve("api", ApiSettings, run)
