"""Re-exports names that are defined elsewhere."""

from trapnest.breeding.egg_codes import new_code as new_code
