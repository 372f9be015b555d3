"""Re-exports names that are defined elsewhere."""

from trapnest.breeding.species import SPECIES_FACTS, SpeciesFacts

BIOLOGY = SPECIES_FACTS
Biology = SpeciesFacts
