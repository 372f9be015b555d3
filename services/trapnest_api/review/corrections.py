"""Makes and undoes corrections. They take effect in the office at once, and reach the counter through the outbox."""

from trapnest import topics
from trapnest.messages import Correction
from trapnest.store.corrections import apply_corrections
from trapnest_api.command_outbox import enqueue_command
from trapnest_api.database import Connection
from trapnest_api.refusals import Refusal
from trapnest_api.review import queries
from trapnest_api.visits.queries import require_visit


def correct(connection: Connection, visit_id: str, author: str, tag: str | None, eggs: int) -> int:
    """Corrects a visit, and returns the correction's id."""
    visit = require_visit(connection, visit_id, for_update=True)
    correction_id = queries.insert_correction(connection, visit, author, tag, eggs)
    _apply_and_send(connection, visit_id, author)
    return correction_id


def undo(connection: Connection, correction_id: int, author: str) -> None:
    """Brings back the correction before this one, or else the counter's own version. A second undo changes nothing."""
    visit_id = queries.lock_corrected_visit(connection, correction_id)
    if visit_id is None:
        raise Refusal(404, "no_correction", "There is no such correction")
    if queries.mark_undone(connection, correction_id, author):
        _apply_and_send(connection, visit_id, author)


def _apply_and_send(connection: Connection, visit_id: str, author: str) -> None:
    apply_corrections(connection, visit_id)
    state = queries.corrected_state(connection, visit_id)
    command = Correction(
        time=state["time"],
        visit=visit_id,
        by=state["author"] or author,
        tag=state["tag"],
        eggs=state["eggs"] or 0,
        undone=state["author"] is None,
    )
    enqueue_command(connection, topics.CORRECTION, state["barn"], state["nest"], command)
