"""Starts the gateway."""

from trapnest.service_runner import serve
from trapnest.settings import BarnSettings
from trapnest.site.feed import BusSiteFeed
from trapnest_rfid.service import run

serve("rfid", BarnSettings, run, BusSiteFeed)
