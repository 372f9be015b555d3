"""The rule that a person's correction of a visit outranks every revision of it, until the correction is undone.

The database enforces the rule, with no help from the counter, which may be cut off, may have lost its state, or may
have forgotten an old visit:

- `corrections` holds what people said. A visit's latest one that was not undone stands.
- `overruled` holds the counter's own latest verdict on each corrected visit, as `word_on(visit)` gives it.
- `as_it_stands(visit)` lays the standing correction, if any, over that verdict. `visits` always holds the result.
- The trigger `keep_corrections` sends each new revision of a corrected visit to `overruled`, and stores the result.

The counter is told of each correction for another job, in `trapnest_counter.ledger.corrections`. It takes it as certain
evidence, which moves the eggs of neighbouring visits and the bird's rhythm. It also echoes it, in a revision with the
basis `confirmed`, for readers that have no database: subscribers to the bus, and `replay`. That echo is not the
counter's own verdict, so the trigger keeps it out of `overruled`.
"""

from typing import Any

from psycopg import Connection

_VERDICT_COLUMNS = "retracted, tag, eggs, basis, confidence, review, reasons, reasons_coded, candidates"
_KEEP_COUNTERS_VERDICT = (
    "INSERT INTO overruled SELECT id, word_on(v) FROM visits v WHERE id = %s ON CONFLICT DO NOTHING"
)
_STORE_WHAT_STANDS = f"""
    UPDATE visits v SET ({_VERDICT_COLUMNS}) = (SELECT {_VERDICT_COLUMNS} FROM as_it_stands(v)) WHERE id = %s"""


def apply_corrections(connection: Connection[Any], visit_id: str) -> None:
    """Brings a visit into line with its rows in `corrections`.

    Call it after adding or undoing one, in the same transaction, with the visit's row locked.
    """
    connection.execute(_KEEP_COUNTERS_VERDICT, [visit_id])
    connection.execute(_STORE_WHAT_STANDS, [visit_id])
