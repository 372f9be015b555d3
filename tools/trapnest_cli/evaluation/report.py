"""Presents an evaluation as text, as JSON, and as one page that needs no other file."""

import json
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader

from trapnest.vision.scoring import ClassScore, DetectionScores
from trapnest_cli.evaluation.conditions import OVERALL
from trapnest_cli.evaluation.gallery import GalleryPicture
from trapnest_cli.output_file import open_output

SCORE_HEADINGS = ("Labels", "Found", "AP50", "AP50-95", "Precision", "Recall", "F", "Count error", "Exact count")
_NAME_COLUMNS = 2  # the text's first columns are aligned to the left, and its figures to the right
_CURVE_STEPS = 300  # along each axis; finer steps could not be seen, and would make the page large


@dataclass(frozen=True)
class Evaluation:
    """A model's scores on one dataset. Its fields are the keys of scores.json."""

    model: str
    provider: str
    subject: str
    """Which pictures were scored, in words."""
    cpu_ms: float
    conditions: dict[str, DetectionScores]
    notes: list[str]

    @property
    def headline(self) -> str:
        overall = self.conditions[OVERALL]
        speed = f"{self.cpu_ms:.1f} ms of CPU a picture on {self.provider}"
        return f"mAP50 {_percent(overall.map50)}, mAP50-95 {_percent(overall.map)}, {speed}"

    @property
    def totals(self) -> list[str]:
        """The sentences on total counts, which a yield rests on, and on false alarms, which a warning rests on."""
        classes = self.conditions[OVERALL].classes
        sentences = [_total_count(label, score.counted, score.labelled) for label, score in classes.items()]
        if len(classes) > 1:
            counted = sum(score.counted for score in classes.values())
            labelled = sum(score.labelled for score in classes.values())
            sentences.append(_total_count("all classes", counted, labelled))
            sentences += [_false_alarms(label, score) for label, score in classes.items() if score.pictures_without]
        return sentences

    def text(self) -> str:
        table = [["Condition", "Class", "Pictures", *SCORE_HEADINGS]]
        for condition, scores in self.conditions.items():
            for label, score in scores.classes.items():
                table.append([condition, label, str(scores.pictures), *_score_cells(score)])
        conclusion = f"{self.model} on {self.subject}: {self.headline}"
        return "\n".join([*_align_columns(table), "", *self.notes, *self.totals, conclusion])

    def write(self, folder: Path, gallery: list[GalleryPicture]) -> None:
        """Writes scores.json and report.html."""
        folder.mkdir(parents=True, exist_ok=True)
        conditions = {name: _scores_as_json(scores) for name, scores in self.conditions.items()}
        document = {"version": 1, **vars(self), "conditions": conditions}
        with open_output(folder / "scores.json") as file:
            file.write(json.dumps(document, indent=2).encode())
        with open_output(folder / "report.html") as file:
            file.write(self._page(gallery).encode())

    def _page(self, gallery: list[GalleryPicture]) -> str:
        templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
        return templates.get_template("report.html").render(
            evaluation=self,
            overall=self.conditions[OVERALL],
            gallery=gallery,
            score_headings=SCORE_HEADINGS,
            score_cells=_score_cells,
            curve_points=_curve_points,
        )


def _total_count(label: str, counted: int, labelled: int) -> str:
    sentence = f"Total count of {label}: {counted} against {labelled} labelled"
    if labelled:
        sentence += f" ({counted / labelled - 1:+.1%})"
    return sentence


def _false_alarms(label: str, score: ClassScore) -> str:
    return (
        f"False alarms: {label} is reported in {score.false_alarms} of the {score.pictures_without} pictures "
        f"that have none ({_percent(score.false_alarms / score.pictures_without)})"
    )


def _align_columns(table: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        names = map(str.ljust, row[:_NAME_COLUMNS], widths)
        figures = map(str.rjust, row[_NAME_COLUMNS:], widths[_NAME_COLUMNS:])
        lines.append("  ".join([*names, *figures]))
    return lines


def _scores_as_json(scores: DetectionScores) -> dict[str, object]:
    classes = {}
    for label, score in scores.classes.items():
        classes[label] = {field: figure for field, figure in vars(score).items() if field != "curve"}
    return {"pictures": scores.pictures, "map50": scores.map50, "map": scores.map, "classes": classes}


def _score_cells(score: ClassScore) -> list[str]:
    """Returns the cells under `SCORE_HEADINGS`."""
    shares = map(_percent, (score.ap50, score.ap, score.precision, score.recall, score.f))
    return [str(score.labelled), str(score.counted), *shares, f"{score.count_error:.2f}", _percent(score.exact_count)]


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _curve_points(score: ClassScore, x_column: int, y_column: int) -> str:
    """Returns two columns of a curve as SVG points in a square of 100, without those too close to tell apart."""
    points = (score.curve[:, [x_column, y_column]] * _CURVE_STEPS).round() * (100 / _CURVE_STEPS)
    return " ".join(dict.fromkeys(f"{x:.1f},{100 - y:.1f}" for x, y in points))
