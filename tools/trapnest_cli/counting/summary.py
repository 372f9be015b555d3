"""Puts a count into the sentences that `trapnest count` prints."""

from collections.abc import Iterator

from trapnest_cli.counting.orchard_count import OrchardCount
from trapnest_cli.counting.yield_estimate import CONFIDENCE, MIN_HAND_COUNTS, YieldEstimate


def describe_count(count: OrchardCount) -> Iterator[str]:
    """Yields how many fruit were seen, and then what was left out."""
    total = count.total
    if not total.photos:
        return
    headline = f"Saw {total.counts.total():,} fruit in {_quantity(total.photos, 'photo')}"
    by_class = [f"{total.counts[label]:,} {label}" for label in count.classes if total.counts[label]]
    if by_class:
        headline += f": {', '.join(by_class)}"
    yield headline
    yield from _describe_omissions(count)


def _describe_omissions(count: OrchardCount) -> Iterator[str]:
    copies = [photo for photo in count.photos if photo.copy_of]
    if copies:
        example = f"{copies[0].name} is a copy of {copies[0].copy_of}"
        yield f"Not counted again: {_quantity(len(copies), 'photo')}. {example}"
    yield from _describe_photos_on_no_tree(count)
    unknown_trees = [tree for tree in count.by_tree if tree not in count.seen_by_tree]
    if unknown_trees:
        yield f"Unknown for want of a photo: {_quantity(len(unknown_trees), 'tree')}, such as {unknown_trees[0]}"


def _describe_photos_on_no_tree(count: OrchardCount) -> Iterator[str]:
    names = [photo.name for photo in count.photos if photo.fruit and not photo.location.tree]
    if names:
        yield f"On no tree, and so in no tree's count or yield: {_quantity(len(names), 'photo')}, such as {names[0]}"


def describe_yield(count: OrchardCount) -> Iterator[str]:
    """Yields the estimate, in fruit and perhaps in kilograms, with what it assumes."""
    requirement = f"the hand counts of {MIN_HAND_COUNTS} or more trees whose photos show fruit"
    estimate = count.estimate
    if not estimate:
        yield f"No yield can be estimated: that takes {requirement}. Give them with --hand-counts"
        return
    yield f"Hand counts of {_quantity(len(count.pairs), 'tree')} give {estimate.ratio:.2f} fruit for each that is seen"
    photos_per_tree = {count.by_tree[tree].photos for tree in count.seen_by_tree}
    if len(photos_per_tree) > 1:
        spread = f"from {min(photos_per_tree)} to {max(photos_per_tree)} photos"
        yield f"Trees have {spread}. The ratio holds only if all are taken alike"
    if any(photo.name == photo.location.tree for photo in count.photos):
        yield "No trees are named, so each photo is taken to show one tree"
    scope = f"Yield of {_quantity(count.orchard_trees, 'tree')}, {len(count.seen_by_tree):,} of them photographed"
    yield f"{scope}: {_with_interval(estimate, '{:,.0f} fruit', 1.0)}"
    if count.fruit_grams:
        yield f"{scope}: {_with_interval(estimate, '{:,.1f} kg', count.fruit_grams / 1000)}"
    if not estimate.interval:
        yield f"An interval takes {requirement}"


def _with_interval(estimate: YieldEstimate, template: str, units_per_fruit: float) -> str:
    bounds = "unknown"
    if estimate.interval:
        bounds = " to ".join(template.format(bound * units_per_fruit) for bound in estimate.interval)
    return f"{template.format(estimate.fruit * units_per_fruit)} ({CONFIDENCE:.0%} interval {bounds})"


def _quantity(number: int, noun: str) -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {noun}s"
