"""Re-exports names that are defined elsewhere."""

from trapnest.breeding.layings import Laying as Laying
