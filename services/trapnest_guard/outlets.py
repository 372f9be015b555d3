"""What the guard needs of anything that switches a deterrent. `coil_outlet` and `mqtt_outlet` are the two kinds."""

from typing import Protocol

from trapnest.coded_text import CodedText


class OutletError(Exception):
    """An outlet could not be switched or read, so nothing is known of whether its deterrent is on."""

    def __init__(self, fault: CodedText) -> None:
        super().__init__(fault)
        self.fault = fault


class DeterrentOutlet(Protocol):
    """Switches one deterrent. Every method but `close` may raise `OutletError`."""

    def switch_on(self, pulse_s: float) -> None:
        """Switches it on. A device that has a timer of its own is also told for how long."""

    def switch_off(self) -> None: ...

    def is_on(self) -> bool:
        """Reads its state back."""

    def close(self) -> None: ...
