"""What the three formats share: pairing labels with pictures, checking boxes, and noting every fault."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PureWindowsPath
from urllib.parse import unquote

from trapnest.errors import InputError
from trapnest.geometry import Point, bounds
from trapnest.vision.datasets.dataset import Dataset, DatasetProblem, Label, LabelledPicture, Split
from trapnest.vision.datasets.splits import listed_splits, split_named
from trapnest.vision.pictures import Header, files_under, is_picture, read_header

MAX_LABEL_FILE_BYTES = 1 << 30
_EDGE_SLACK = 0.02  # tools overshoot the picture's edge by this much as a matter of course

# Where a point of the stored picture lies once it is upright, for EXIF's sideways orientations.
_UPRIGHT = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


class Sheet:
    """One picture's labels, as they are read."""

    def __init__(self, survey: "Survey", source: Path, header: Header, split: Split | None) -> None:
        self.source, self.header, self.split = source, header, split
        self.labels: list[Label] = []
        self.spoilt = False
        self._survey = survey

    def refuse(self, place: str, fault: str) -> None:
        """Without one of its labels, a picture would teach that the thing is not there."""
        self.spoilt = True
        self._survey.note(self.source, f"{place}: {fault}. Its picture is left out until this is mended")

    def add(self, place: str, name: str, points: Sequence[Point]) -> None:
        """Two opposite corners or an outline, as fractions."""
        if not name.strip():
            return self.refuse(place, "it has no class name")
        if not all(math.isfinite(value) for point in points for value in point):
            return self.refuse(place, "a coordinate is not a number")
        inside = [(min(max(x, 0.0), 1.0), min(max(y, 0.0), 1.0)) for x, y in points]
        drawn, box = bounds(points), bounds(inside)
        label = Label(self._survey.class_named(name), box, tuple(inside) if len(inside) > 2 else ())
        if drawn[0] >= 1 or drawn[1] >= 1 or drawn[2] <= 0 or drawn[3] <= 0 or max(map(abs, drawn)) > 2:
            return self.refuse(place, "the box lies outside the picture; were pixels and fractions mixed up?")
        if box[0] == box[2] or box[1] == box[3]:
            return self._survey.note(self.source, f"{place}: the box has no width or height, and is left out")
        if label in self.labels:
            return self._survey.note(self.source, f"{place}: the same box is given twice, and counts once")
        if max(abs(a - b) for a, b in zip(drawn, box, strict=True)) > _EDGE_SLACK:
            self._survey.note(self.source, f"{place}: the box runs off the picture, and is cut at its edge")
        return self.labels.append(label)

    def add_pixels(self, place: str, name: str, points: Sequence[Point], size: tuple[float, float]) -> None:
        """`size` is the picture's as the labelling tool saw it: maybe shrunk since, not upright, or given as zero."""
        header = self.header
        width, height = size if min(size) > 0 else (header.width, header.height)
        points = [(x / width, y / height) for x, y in points]
        if header.orientation in _UPRIGHT and (width - height) * (header.width - header.height) < 0:
            flip_x, flip_y = _UPRIGHT[header.orientation]
            points = [(1 - y if flip_x else y, 1 - x if flip_y else x) for x, y in points]
        self.add(place, name, points)


class Survey:
    """A folder's files, and all that has been read from them so far."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = files_under(folder)
        self.picture_files = [path for path in self.files if is_picture(path)]
        self.problems: list[DatasetProblem] = []
        self._classes: dict[str, str] = {}
        self._sheets: dict[Path, Sheet | None] = {}
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in self.picture_files:
            self._by_stem[path.stem.casefold()].append(path)

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def note(self, file: Path, text: str) -> None:
        self.problems.append(DatasetProblem(file, text))

    def content(self, file: Path) -> bytes:
        if file.stat().st_size > MAX_LABEL_FILE_BYTES:
            raise InputError(f"{file} is larger than {MAX_LABEL_FILE_BYTES >> 20} MB. Split the set")
        return file.read_bytes()

    def text(self, file: Path) -> str:
        try:
            return self.content(file).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8") from None

    def class_named(self, name: str) -> str:
        """`Egg` and `egg ` are one class, spelt as it was first."""
        return self._classes.setdefault(name.strip().casefold(), name.strip())

    def picture_for(self, source: Path, names: Iterable[str]) -> Path | None:
        """The picture of the first name that fits. Among namesakes, the one whose path is most like the label's."""
        for spelling in (form for name in names for form in (name, unquote(name))):
            wanted = PureWindowsPath(spelling)  # takes either kind of slash
            stem = wanted.stem if is_picture(Path(wanted.name)) else wanted.name
            if namesakes := self._by_stem.get(stem.casefold()):
                return max(namesakes, key=lambda path: self._likeness(path, source, wanted))
        return None

    def open_sheet(self, source: Path, names: Sequence[str]) -> Sheet | None:
        """Start on the labels that `source` gives for a picture, unless there is a reason not to."""
        picture = self.picture_for(source, names)
        if picture is None:
            self.note(source, f"no picture is named {names[0]!r}, so its labels are left out")
        elif picture not in self._sheets:
            return self._new_sheet(source, picture)
        elif earlier := self._sheets[picture]:
            self.note(source, f"{picture.name} is labelled in {earlier.source} already, so these labels are left out")
        return None

    def finish(self, form: str, *, unlabelled_are_empty: bool) -> Dataset:
        unlabelled = [path for path in self.picture_files if path not in self._sheets]
        # YOLO needs no file for an empty picture, but where most have none the labelling is just unfinished.
        empty = unlabelled_are_empty and len(unlabelled) <= len(self._sheets)
        for path in unlabelled:
            if not empty:
                self.note(path, "it has no labels, and is left out. If it shows nothing, export it as empty")
            elif self._new_sheet(path, path):
                self.note(path, "it has no label file, and is taken to show nothing. Remove it if it does")
        listed = listed_splits(self)
        pictures = [
            LabelledPicture(path, tuple(sheet.labels), listed.get(path, sheet.split), *sheet.header[:2])
            for path, sheet in sorted(self._sheets.items())
            if sheet and not sheet.spoilt
        ]
        problems = sorted(self.problems, key=lambda problem: problem.file)
        return Dataset(self.folder, form, list(self._classes.values()), pictures, problems)

    def _new_sheet(self, source: Path, picture: Path) -> Sheet | None:
        # A file of labels for many pictures, such as instances_val.json, may name their split.
        names = [*self._folders(picture), *self._folders(source), *([source.stem] if source.suffix == ".json" else [])]
        try:
            self._sheets[picture] = Sheet(self, source, read_header(picture), split_named(names))
        except InputError as error:
            self._sheets[picture] = None
            self.note(picture, f"left out with its labels: {error}")
        return self._sheets[picture]

    def _folders(self, path: Path) -> tuple[str, ...]:
        return path.relative_to(self.folder).parts[:-1]

    def _likeness(self, picture: Path, source: Path, wanted: PurePath) -> tuple[int, bool, bool]:
        near = {*self._folders(source), *wanted.parts}
        folders = self._folders(picture)
        same_split = split_named(folders) == split_named([*self._folders(source), source.stem])
        return len(near.intersection(folders)), same_split, picture.name == wanted.name
