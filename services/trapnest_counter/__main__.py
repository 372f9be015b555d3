"""Runs the counter service."""

from trapnest.service_runner import serve
from trapnest.settings import CounterSettings
from trapnest.site.feed import BusSiteFeed
from trapnest_counter.service import run

serve("counter", CounterSettings, run, BusSiteFeed)
