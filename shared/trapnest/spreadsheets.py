"""Writes tables as CSV and as Excel workbooks (Office Open XML) that open correctly in a spreadsheet.

Both kinds are streamed: they are written as their rows come, in bounded memory.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from html import escape
from itertools import chain, islice
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from trapnest.visit_table import csv_cell

TableRows = Iterable[Sequence[object]]

XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
SHEET_ROWS = 1_048_575  # Excel's limit, less the header. Further rows go on further sheets
_CHUNK_ROWS = 1000  # trades the memory held against the number of writes
# What a spreadsheet would change: it rounds long numbers, drops leading zeros, and finds dates and exponents.
_ALTERED_BY_SPREADSHEETS = re.compile(r"\d{12,}|0\d+|\d+([-/.:, ]\d+)+|\d+[eE][-+]?\d+")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_EXCEL_EPOCH = date(1899, 12, 30)
_EXCEL_EPOCH_TIME = datetime.combine(_EXCEL_EPOCH, time())
_OOXML = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_OOXML}/spreadsheetml/2006/main"'
_RELATION = f"{_OOXML}/officeDocument/2006/relationships"
_PART = "application/vnd.openxmlformats-officedocument.spreadsheetml"
# A cell's style is given by its position in the `cellXfs` of `_STYLES`.
_TEXT_STYLE = 1
_DATE_STYLE = 2
_TIME_STYLE = 3
_HEADING_STYLE = 4
_STYLES = f"""<styleSheet {_MAIN}><numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/>\
<numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/></numFmts>\
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font>\
</fonts><fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/>\
</fill></fills><borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>\
<cellXfs count="5"><xf/><xf numFmtId="49" applyNumberFormat="1"/><xf numFmtId="164" applyNumberFormat="1"/>\
<xf numFmtId="165" applyNumberFormat="1"/><xf fontId="1" applyFont="1"/></cellXfs>\
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>"""
_SHEET_START = f"""<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0">\
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>\
<sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/><sheetData>"""


class StreamBuffer(io.RawIOBase):
    """A write-only file that hands over what has been written to it so far, so that a zip archive can be streamed."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        written = b"".join(self._parts)
        self._parts = []
        return written


def csv_file(columns: Sequence[str], rows: TableRows, zone: tzinfo) -> Iterator[bytes]:
    """Yields a CSV file for programs. No cell is a formula, but a spreadsheet would round its bands."""
    for chunk in _chunks(chain([columns], rows)):
        text = io.StringIO()
        csv.writer(text).writerows([csv_cell(value, zone) for value in row] for row in chunk)
        yield text.getvalue().encode()


def spreadsheet_csv_file(columns: Sequence[str], rows: TableRows, zone: tzinfo) -> Iterator[bytes]:
    """Yields a CSV file for spreadsheets, which begins with the byte-order mark by which Excel knows UTF-8."""
    yield "\ufeff".encode()
    yield from csv_file(columns, map(_protect_text, rows), zone)


def xlsx_file(name: str, columns: Sequence[str], rows: TableRows, zone: tzinfo) -> Iterator[bytes]:
    """Yields an Excel workbook whose first sheet has this name.

    The Excel libraries give no byte until the last row is in, which is minutes for a season's visits.
    """
    buffer = StreamBuffer()
    header = _row_xml([_text_cell_xml(column, _HEADING_STYLE) for column in columns])
    sheet_count = 0
    with ZipFile(buffer, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for sheet_rows in _split_into_sheets(rows):
            sheet_count += 1
            with book.open(f"xl/worksheets/sheet{sheet_count}.xml", "w") as sheet:
                sheet.write((_SHEET_START + header).encode())
                for chunk in _chunks(sheet_rows):
                    lines = [_row_xml([_cell_xml(value, zone) for value in row]) for row in chunk]
                    sheet.write("".join(lines).encode())
                    yield buffer.drain()
                sheet.write(b"</sheetData></worksheet>")
        for path, xml in _workbook_parts(name, sheet_count).items():
            book.writestr(path, xml)
    yield buffer.drain()


def _protect_text(row: Sequence[object]) -> list[object]:
    """Puts an apostrophe before each text that a spreadsheet would change."""
    return [f"'{value}" if type(value) is str and _ALTERED_BY_SPREADSHEETS.fullmatch(value) else value for value in row]


def _split_into_sheets(rows: TableRows) -> Iterator[TableRows]:
    """Yields the rows of each sheet, which must be used up before the next. An empty table has one sheet too."""
    remaining = iter(rows)
    yield islice(remaining, SHEET_ROWS)
    for first_row in remaining:
        yield chain([first_row], islice(remaining, SHEET_ROWS - 1))


def _chunks(rows: TableRows) -> Iterator[list[Sequence[object]]]:
    remaining = iter(rows)
    while chunk := list(islice(remaining, _CHUNK_ROWS)):
        yield chunk


def _row_xml(cells: list[str]) -> str:
    return f"<row>{''.join(cells)}</row>"


def _cell_xml(value: object, zone: tzinfo) -> str:
    match value:
        case None:
            return "<c/>"
        case str():
            return _text_cell_xml(value, _TEXT_STYLE)
        case bool():
            return f'<c t="b"><v>{value:d}</v></c>'
        case datetime():
            farm_clock = value.astimezone(zone).replace(tzinfo=None)  # Excel knows no zones
            days = (farm_clock - _EXCEL_EPOCH_TIME) / timedelta(1)
            return f'<c s="{_TIME_STYLE}"><v>{days:.8f}</v></c>'
        case date():
            return f'<c s="{_DATE_STYLE}"><v>{(value - _EXCEL_EPOCH).days}</v></c>'
        case _:
            return f"<c><v>{value}</v></c>"


def _text_cell_xml(text: str, style: int) -> str:
    if not text.isalnum():  # most cells are, and skipping them saves time
        text = escape(_NOT_XML.sub("", text), quote=False)
    return f'<c s="{style}" t="inlineStr"><is><t>{text}</t></is></c>'


def _workbook_parts(name: str, sheet_count: int) -> dict[str, str]:
    """Returns the files that make the sheets into a workbook, by their paths in the archive."""
    numbers = range(1, sheet_count + 1)
    kind_by_path = {f"worksheets/sheet{number}.xml": "worksheet" for number in numbers}
    kind_by_path["styles.xml"] = "styles"
    content_types = "".join(
        f'<Override PartName="/xl/{path}" ContentType="{_PART}.{kind}+xml"/>' for path, kind in kind_by_path.items()
    )
    tabs = "".join(_tab_xml(name, number) for number in numbers)
    return {
        "[Content_Types].xml": f'<Types xmlns="{_OOXML}/package/2006/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_PART}.sheet.main+xml"/>{content_types}</Types>',
        "_rels/.rels": _relationships_xml({"xl/workbook.xml": "officeDocument"}),
        "xl/_rels/workbook.xml.rels": _relationships_xml(kind_by_path),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{tabs}</sheets></workbook>",
        "xl/styles.xml": _STYLES,
    }


def _tab_xml(name: str, number: int) -> str:
    title = name if number == 1 else f"{name} {number}"
    return f'<sheet name="{title}" sheetId="{number}" r:id="rId{number}"/>'


def _relationships_xml(kind_by_path: dict[str, str]) -> str:
    relationships = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATION}/{kind}" Target="{path}"/>'
        for number, (path, kind) in enumerate(kind_by_path.items(), 1)
    )
    return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{relationships}</Relationships>'
