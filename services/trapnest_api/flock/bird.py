"""Re-exports names that are defined elsewhere."""

from trapnest.breeding.bird import Bird as Bird
