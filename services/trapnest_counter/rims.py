"""An egg on the line between two nests stays with the one that had it first, however its box trembles."""

from dataclasses import dataclass, field

from trapnest.geometry import centre
from trapnest.messages import CONFIDENT_SCORE
from trapnest_counter.looks import Find, Finds, Look

MEMORY_S = 1800  # for an egg that has gone from its nest's looks; an older place may hold a new egg


@dataclass(slots=True)
class Rims:
    """One camera's."""

    fullest: dict[str, tuple[float, Finds]] = field(default_factory=dict)
    """When each nest last showed as many eggs as it lately has, and where they lay."""

    def settle(self, looks: dict[str, Look]) -> dict[str, Look]:
        for nest, look in looks.items():
            if look.eggs and len(look.eggs) > len(self._lately(nest, look.time)):
                for egg in look.eggs:
                    if home := self._other_home(egg, nest, look.time):
                        looks[nest] = looks[nest]._replace(eggs=tuple(e for e in looks[nest].eggs if e is not egg))
                        if home in looks:
                            looks[home] = looks[home]._replace(eggs=(*looks[home].eggs, egg))
        for nest, look in looks.items():
            if look.eggs and len(look.eggs) >= len(self._lately(nest, look.time)):
                self.fullest[nest] = look.time, look.eggs
        return looks

    def _lately(self, nest: str, time: float) -> Finds:
        then, eggs = self.fullest.get(nest, (time, ()))
        return eggs if abs(time - then) < MEMORY_S else ()

    def _other_home(self, egg: Find, nest: str, time: float) -> str | None:
        x, y = centre(egg[1])
        for other in self.fullest:
            for score, (left, top, right, bottom) in self._lately(other, time) if other != nest else ():
                if score >= CONFIDENT_SCORE and left < x < right and top < y < bottom:
                    return other
        return None
