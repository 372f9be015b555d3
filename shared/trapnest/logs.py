"""Sets up logging to standard error, with any password hidden."""

import logging
import os

from trapnest.errors import redact

log = logging.getLogger(__name__)


class RedactingFormatter(logging.Formatter):
    """A formatter that hides the passwords in a message and in its traceback."""

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def start_logging(name: str) -> None:
    """Starts a service's or a command's log, at the level that TRAPNEST_LOG names."""
    # Not read through `trapnest.settings`: every command logs, and importing pydantic-settings would slow its start.
    level_name = os.environ.get("TRAPNEST_LOG") or "INFO"
    level = logging.getLevelNamesMapping().get(level_name.upper())
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(f"%(asctime)s {name} %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.INFO if level is None else level, handlers=[handler], force=True)
    if level is None:
        log.warning("TRAPNEST_LOG is %r, so INFO is used. Write DEBUG, INFO, WARNING or ERROR", level_name)
    logging.getLogger("httpx").setLevel(logging.WARNING)  # or it logs each snapshot
