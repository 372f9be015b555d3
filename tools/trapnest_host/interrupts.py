"""Ctrl-C, a closed terminal and a service manager's stop all end a command in the same orderly way."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ends its block without an error at the first of those signals."""
    for number in _SIGNALS:
        is_under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt):
        yield


def _interrupt(*_: object) -> None:
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)  # a second Ctrl-C must not cut the clean-up short
    raise KeyboardInterrupt
