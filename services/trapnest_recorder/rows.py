"""Turns a message into the values of its row. A message's fields have the names of its table's columns."""

from datetime import UTC, datetime

from psycopg.types.json import Jsonb

from trapnest.coded_text import CodedText
from trapnest.messages import Gap, Heartbeat, Message, Visit
from trapnest.zone_messages import Sighting

Columns = dict[str, object]

SIGHTING_COLUMNS = [*(name for name in Sighting.model_fields if name != "portrait"), "pictured", "heard"]
_NUL_IN_JSON = "\\u0000"


def columns_of(message: Message) -> Columns:
    """Returns a message's fields by name, in the types that psycopg can write."""
    columns: Columns = dict(vars(message))
    match message:
        case Visit():
            columns["reasons_coded"] = _coded_list(message.reasons_coded)
        case Gap():
            columns["reason_coded"] = _coded_or_null(message.reason_coded)
        case Heartbeat():
            columns["detail_coded"] = _coded_or_null(message.detail_coded)
        case Sighting():
            columns["firings"] = Jsonb([firing.model_dump(mode="json") for firing in message.firings])
            columns["pictured"] = message.portrait.time if message.portrait else None
            columns["heard"] = datetime.now(UTC)
    return columns


def _coded_or_null(sentence: CodedText | None) -> Jsonb | None:
    """Leaves out a sentence that holds a NUL, which Postgres refuses. The trigger `add_codes` then uses the English."""
    if sentence is None:
        return None
    text = sentence.model_dump_json()
    if _NUL_IN_JSON in text:
        return None
    return Jsonb(text, dumps=str)


def _coded_list(sentences: list[CodedText]) -> Jsonb:
    """Works as `_coded_or_null` does, on all of a visit's reasons or none."""
    text = "[" + ",".join(sentence.model_dump_json() for sentence in sentences) + "]"
    if _NUL_IN_JSON in text:
        return Jsonb([])
    return Jsonb(text, dumps=str)
