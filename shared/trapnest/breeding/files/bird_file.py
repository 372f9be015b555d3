"""Reads a flock file, which has a row for each bird, and merges it into the flock that is already known."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from trapnest.breeding.bird import Bird, Sex, lookup_key
from trapnest.breeding.files.cells import parse_band, parse_bird_id, parse_fate, parse_label, parse_sex
from trapnest.breeding.files.headings import BIRD_FILE_HEADINGS
from trapnest.breeding.files.table_file import FileOptions, TableFile
from trapnest.breeding.flock_index import FlockIndex
from trapnest.breeding.pedigree import pedigree_errors
from trapnest.breeding.remarks import FlockError, remark, short_list
from trapnest.tables import Row

SHORTEST_TRANSPONDER = 10  # characters. Where a file has no bands, an id of this length is taken for one
_SEX_OF_PARENT: dict[str, Sex] = {"sire": "male", "dam": "female"}
_DATE_FIELDS = ("hatched", "arrived", "departed", "died", "culled")

RowValues = dict[str, Any]
"""What one row says, by the names of `Bird`'s fields. An empty cell has no entry."""
OffspringByRole = dict[str, list[str]]
"""The birds who name one parent as their `sire`, and those who name it as their `dam`."""


class BirdFile(TableFile):
    """A flock file. Reading it updates the given flock, in which an empty cell leaves what is known."""

    def __init__(self, content: bytes, options: FileOptions, flock: FlockIndex) -> None:
        super().__init__(content, BIRD_FILE_HEADINGS, options)
        self.flock = flock
        self.lines: dict[str, int] = {}
        """The line on which each bird stands, by her id."""
        self._values: dict[str, RowValues] = {}
        self._labels = _known_labels(flock)
        self._require_column("bird", "band")
        self._warn_of_unread_columns()
        self._infer_date_order(*_DATE_FIELDS)
        for row in self._data_rows():
            try:
                self._add_row(row)
            except FlockError as error:
                self.faults.append(error.at_line(row.line))
        if not self.faults:
            self._link_parents()
            self.faults += [error.at_line(self.lines.get(bird.id)) for bird, error in pedigree_errors(flock.birds)]
        self._warn_of_undated_fates()

    @property
    def birds(self) -> list[Bird]:
        """The birds who have a row, in the file's order."""
        return [self.flock.birds[bird_id] for bird_id in self.lines]

    def _add_row(self, row: Row) -> None:
        values = self._parse_row(row)
        bird_id = self._identify(row, values.get("band"))
        if bird_id in self._values:
            if values != self._values[bird_id]:
                raise FlockError("listed_twice", bird=bird_id, other=self.lines[bird_id])
            return
        before = self.flock.birds.get(bird_id, Bird(bird_id))
        details = {name: value for name, value in values.items() if name not in ("band", "sire", "dam")}
        band = self._choose_band(before, values.get("band"), row.line)
        self.flock.put(replace(before, **details, band=band, ancestor=False))
        self._values[bird_id] = values
        self.lines[bird_id] = row.line

    def _parse_row(self, row: Row) -> RowValues:
        cells = {name: text for name in self.table.columns if (text := self._known_cell(row, name))}
        values = self._parse_labels(cells)
        values |= _parse_parents(cells)
        values |= {name: self._parse_day(cells[name]) for name in _DATE_FIELDS if name in cells}
        values |= _parse_band_sex_and_fate(cells)
        for fate in ("died", "culled"):  # a date in a column of this name gives both the day and the fate
            if fate in values:
                values["departed"] = values.pop(fate)
                values["fate"] = fate
        return values

    def _parse_labels(self, cells: Mapping[str, str]) -> RowValues:
        """Returns the pen and the line, each in the letter case in which it was first written."""
        values = {}
        for name in ("pen", "line"):
            if name in cells:
                label = parse_label(cells[name])
                values[name] = self._labels.setdefault(label.casefold(), label)
        return values

    def _identify(self, row: Row, band: str | None) -> str:
        """Returns the id of the known bird whom the row is about, or else the id of a new one."""
        if written := self._known_cell(row, "bird"):
            bird_id = parse_bird_id(written)
            if self._has_column("band"):  # then an id is never a band
                return self.flock.find_by_id(bird_id) or bird_id
            return self.flock.find(bird_id) or bird_id
        if band is None:
            raise FlockError("no_bird")
        return self.flock.find(band) or band

    def _choose_band(self, bird: Bird, written: str | None, line: int) -> str | None:
        """Returns the band that she wears after this row."""
        if not self._has_column("band") and bird.band is None:
            return self._id_as_band(bird.id)
        if written is None:
            return bird.band
        wearer = self.flock.wearers.get(written)
        if wearer == bird.id:
            return bird.band
        if wearer and self._still_needs_her_band(wearer):
            raise FlockError("band_taken", band=written, other=wearer)
        if bird.band:
            self.warnings.append(remark("band_replaced", line, bird=bird.id, band=written, other=bird.band))
        return written

    def _still_needs_her_band(self, bird_id: str) -> bool:
        return bird_id in self.lines or not self.flock.birds[bird_id].departed

    def _id_as_band(self, bird_id: str) -> str | None:
        """Returns the id as a band, if it looks like a transponder's number that no bird has worn."""
        if len(bird_id) < SHORTEST_TRANSPONDER:
            return None
        try:
            band = parse_band(bird_id)
        except FlockError:
            return None
        return None if band in self.flock.wearers else band

    def _link_parents(self) -> None:
        """Gives each bird her parents. It runs once every row is in, since a parent may stand below her offspring."""
        unlisted: dict[str, OffspringByRole] = defaultdict(lambda: defaultdict(list))
        first_spellings: dict[str, str] = {}
        for bird_id, values in self._values.items():
            for role in _SEX_OF_PARENT:
                if role not in values:
                    continue
                written = values[role]
                if parent := self.flock.find(written):
                    self._set_parent(bird_id, role, parent)
                else:
                    parent = first_spellings.setdefault(lookup_key(written), written)
                    unlisted[parent][role].append(bird_id)
        self._add_ancestors(unlisted)

    def _add_ancestors(self, unlisted: Mapping[str, OffspringByRole]) -> None:
        """Adds the parents who are neither in the flock nor in the file."""
        added = []
        for parent, offspring_by_role in sorted(unlisted.items()):
            if len(offspring_by_role) > 1:  # nothing shows which rows are right, and a wrong parent is worse than none
                self._warn_of_both_roles(parent, offspring_by_role["sire"], offspring_by_role["dam"])
                continue
            ((role, offspring),) = offspring_by_role.items()
            self.flock.put(Bird(parent, sex=_SEX_OF_PARENT[role], ancestor=True))
            added.append(parent)
            for bird_id in offspring:
                self._set_parent(bird_id, role, parent)
        if added:
            self.warnings.append(remark("new_parents", count=len(added), birds=short_list(added)))

    def _set_parent(self, bird_id: str, role: str, parent: str) -> None:
        bird = self.flock.birds[bird_id]
        if role == "sire":
            self.flock.birds[bird_id] = replace(bird, sire=parent)
        else:
            self.flock.birds[bird_id] = replace(bird, dam=parent)

    def _warn_of_both_roles(self, parent: str, sired: list[str], laid: list[str]) -> None:
        line = self.lines[sired[0]]
        self.warnings.append(
            remark("both_parents", line, parent=parent, sired=short_list(sired), laid=short_list(laid))
        )

    def _warn_of_undated_fates(self) -> None:
        undated = [bird.id for bird in self.birds if bird.fate and not bird.departed]
        if undated:
            self.warnings.append(remark("fate_without_day", count=len(undated), birds=short_list(undated)))


def _known_labels(flock: FlockIndex) -> dict[str, str]:
    """Returns the flock's pens and lines, by their case-folded names."""
    labels = {}
    for bird in flock.birds.values():
        for label in filter(None, (bird.pen, bird.line)):
            labels[label.casefold()] = label
    return labels


def _parse_parents(cells: Mapping[str, str]) -> RowValues:
    values = {}
    for role in _SEX_OF_PARENT:
        if cells.get(role, "").strip("0.,"):  # pedigree files write 0 for an unknown parent
            values[role] = parse_bird_id(cells[role])
    return values


def _parse_band_sex_and_fate(cells: Mapping[str, str]) -> RowValues:
    values: RowValues = {}
    if cells.get("band", "").strip("0"):
        values["band"] = parse_band(cells["band"])
    if "sex" in cells and (sex := parse_sex(cells["sex"])):
        values["sex"] = sex
    if "fate" in cells and (fate := parse_fate(cells["fate"])):
        values["fate"] = fate
    return values
