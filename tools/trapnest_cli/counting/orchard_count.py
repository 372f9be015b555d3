"""Brings together the photos' counts, the hand counts and the yield. `output_tables` and `summary` present them."""

from collections.abc import Mapping, Sequence

from trapnest.errors import InputError
from trapnest_cli.counting.locations import TreeLocation
from trapnest_cli.counting.totals import OrchardPhoto, total_of, totals_by_row, totals_by_tree
from trapnest_cli.counting.yield_estimate import estimate_yield


class OrchardCount:
    """Every figure of one run of `trapnest count`."""

    def __init__(
        self,
        photos: Sequence[OrchardPhoto],
        classes: Sequence[str],
        hand_counts: Mapping[TreeLocation, float],
        orchard_trees: int | None,
        fruit_grams: float | None,
    ) -> None:
        self.photos = photos
        self.classes = classes
        self.hand_counts = hand_counts
        self.fruit_grams = fruit_grams
        self.total = total_of(photos)
        self.by_tree = totals_by_tree(photos)
        self.by_row = totals_by_row(photos)
        self.seen_by_tree = {tree: total.seen for tree, total in self.by_tree.items() if total.seen is not None}
        """The fruit seen on each tree all of whose photos could be counted."""
        self.distinct_trees = self._distinct_trees()
        self.orchard_trees = self._size_of_orchard(orchard_trees)
        self.pairs = [(seen, hand_counts[tree]) for tree, seen in self.seen_by_tree.items() if tree in hand_counts]
        """The seen count and the hand count of each tree that has both."""
        others = [seen for tree, seen in self.seen_by_tree.items() if tree not in hand_counts]
        self.estimate = estimate_yield(self.pairs, others, self.orchard_trees)

    def fruit_on(self, tree: TreeLocation) -> float | None:
        """Returns a tree's hand count, or else its estimate, or None if it has neither."""
        if tree in self.hand_counts:
            return self.hand_counts[tree]
        if self.estimate and tree in self.seen_by_tree:
            return self.estimate.ratio * self.seen_by_tree[tree]
        return None

    def kilograms(self, fruit: float | None) -> float | None:
        if fruit is None or self.fruit_grams is None:
            return None
        return fruit * self.fruit_grams / 1000

    def _distinct_trees(self) -> list[TreeLocation]:
        """Returns the trees, less those whose photos are all copies: a copy of a tree's folder is no second tree."""
        return [tree for tree, total in self.by_tree.items() if total.photos or total.unknown_photos]

    def _size_of_orchard(self, given: int | None) -> int:
        shown = len(self.distinct_trees)
        if not given:
            return shown
        if given < shown:
            raise InputError(f"--orchard-trees is {given}, but the photos show {shown} trees. Include them all")
        return given
