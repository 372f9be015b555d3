"""Keeps each set egg's parents true to the record: a corrected visit, a late mating or a move changes them."""

from collections.abc import Collection
from itertools import chain

from trapnest.breeding.sires import certain_sire, possible_sires
from trapnest.breeding.species import SPECIES_FACTS
from trapnest.site import Site
from trapnest_api.database import Connection
from trapnest_api.hatching import queries


def update_parents(
    connection: Connection, site: Site, *, codes: Collection[str] = (), dams: Collection[str] = ()
) -> None:
    """Works out again the parents of the set eggs with these codes, and of these dams' set eggs.

    A bird who hatched from such an egg follows, unless a person has given her other parents.
    """
    eggs = queries.eggs_with_layers(connection, codes, dams, site)
    if not eggs:
        return
    moves = queries.moves_by_bird(connection, {egg["layer"] for egg in eggs if egg["layer"]})
    pens = {pen for _, pen in chain.from_iterable(moves.values())}
    matings = queries.matings_by_pen(connection, pens)
    sperm_stored_d = SPECIES_FACTS[site.species].sperm_stored_d
    for egg in eggs:
        dam = egg["layer"]
        sires = []
        if dam:
            in_her_pens = chain.from_iterable(matings[pen] for _, pen in moves[dam])
            sires = possible_sires((egg["earliest"], egg["latest"]), moves[dam], in_her_pens, sperm_stored_d)
        if dam != egg["dam"] or sires != egg["possible_sires"]:
            queries.store_parents(connection, egg, dam, certain_sire(sires), sires)
