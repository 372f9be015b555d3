"""Re-exports names that are defined elsewhere."""

from trapnest_api.collection.tracing import retrace as retrace
