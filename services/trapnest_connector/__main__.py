"""Starts the connector."""

from trapnest.service_runner import serve
from trapnest.settings import OfficeSettings
from trapnest_connector.service import run
from trapnest_connector.site_feed import PostgresSiteFeed

serve("connector", OfficeSettings, run, PostgresSiteFeed)
