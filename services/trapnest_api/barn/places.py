"""Looks up the barn or nest that a request names."""

from trapnest.site import Barn, Site
from trapnest_api import queries
from trapnest_api.context import AppContext
from trapnest_api.filters import NestFilter
from trapnest_api.refusals import Refusal


def barn_named(site: Site, barn: str) -> Barn:
    for known in site.barns:
        if known.id == barn:
            return known
    raise Refusal(404, "unknown_barn", f"The site has no barn {barn}", barn=barn)


def nests_of(site: Site, barn: str) -> dict[str, str | None]:
    """Each nest's camera, in the site's order."""
    return barn_named(site, barn).camera_of


def is_blind(office: AppContext, barn: str, nest: str) -> bool:
    """Whether the nest's camera is down, or its picture cannot be counted."""
    if nest not in nests_of(office.site, barn):
        raise Refusal(404, "unknown_nest", f"Barn {barn} has no nest {nest}", barn=barn, nest=nest)
    (state,) = office.database.rows(queries.nests(NestFilter(barn=barn, nest=nest), office.site))
    return bool(state["camera_health"] == "down" or state["picture_fault"])
