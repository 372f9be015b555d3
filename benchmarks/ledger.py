"""Measures the ledger's accuracy beside the paper's method on simulated flocks, and its calibration."""

from argparse import ArgumentParser

from trapnest.visit_table import VisitTable
from trapnest_counter.counter import METHODS, Counter
from trapnest_sim.flock import SCENARIOS, SeasonScore, SimulatedSeason, calibration, score


def count(season: SimulatedSeason) -> dict[str, SeasonScore]:
    """Counts a season by every method, and returns each one's score."""
    runs = {method: (Counter(season.site, method), VisitTable()) for method in METHODS}
    for event in season.events():
        for counter, table in runs.values():
            table.add(counter.handle(event))
    for counter, table in runs.values():
        table.add(counter.finish())
    return {method: score(season, table.visits()) for method, (_, table) in runs.items()}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"of: {'; '.join(SCENARIOS)} (default: all)")
    parser.add_argument("--seed", type=int, default=100, help="seeds below 100 were used while it was being written")
    args = parser.parse_args()
    print(
        "| Scenario | Eggs | Paper's method | Ledger | Errors, ledger / paper | Sitting F1 | Review | Silent errors |"
    )
    print("|---|---|---|---|---|---|---|---|")
    outcomes = []
    for name in args.scenarios or SCENARIOS:
        scores = count(SimulatedSeason(SCENARIOS[name], args.seed))
        ours = scores["ledger"]
        paper = scores["debounce"]
        error_ratio = (1 - ours.egg_accuracy) / max(1 - paper.egg_accuracy, 1e-9)
        outcomes += ours.outcomes
        print(
            f"| {name} | {ours.eggs} | {paper.egg_accuracy:.1%} | {ours.egg_accuracy:.1%} "
            f"| {error_ratio:.2f} | {ours.sitting_f1:.1%} "
            f"| {ours.reviews / ours.eggs:.1%} | {ours.unmarked_errors / ours.eggs:.1%} |",
            flush=True,
        )
    print("\n| Visits | Mean confidence | Right |\n|---|---|---|")
    for visits, confidence, right in calibration(outcomes):
        print(f"| {visits} | {confidence:.1%} | {right:.1%} |")


if __name__ == "__main__":
    main()
