"""Starts the guard."""

from trapnest.service_runner import serve
from trapnest.settings import BarnSettings
from trapnest.site.feed import BusSiteFeed
from trapnest_guard.service import run

serve("guard", BarnSettings, run, BusSiteFeed)
