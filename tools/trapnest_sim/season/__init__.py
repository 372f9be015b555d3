"""Makes up a season for the demo, and writes it straight into the record. Every bird's id begins with SIM.

Its rates and lengths are invented so that every page has something to show. None of them was measured.
"""

from trapnest_sim.season.last_round import with_eggs_waiting
from trapnest_sim.season.receiver import simulated_webhook_receiver
from trapnest_sim.season.storing import enrol_newcomers, store_season

__all__ = ["enrol_newcomers", "simulated_webhook_receiver", "store_season", "with_eggs_waiting"]
