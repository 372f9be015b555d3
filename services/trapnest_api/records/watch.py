"""Re-exports names that are defined elsewhere."""

from trapnest.breeding.observed_time import ObservedTime as ObservedTime
from trapnest.breeding.observed_time import Outage as Outage
from trapnest.breeding.observed_time import observed_shares as observed_shares
