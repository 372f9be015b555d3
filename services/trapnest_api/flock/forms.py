"""Re-exports names that are defined elsewhere."""

from trapnest_api.flock.schemas import BirdRef
from trapnest_api.flock.schemas import Form as Form
from trapnest_api.flock.schemas import Label as Label

Who = BirdRef
