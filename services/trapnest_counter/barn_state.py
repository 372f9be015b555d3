"""All that the counter remembers of a barn. `state_upgrades` says what to do before changing a field within it."""

from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter

from trapnest.messages import NestState
from trapnest_counter.border_eggs import BorderEggFilter
from trapnest_counter.debounce import DebounceMethod
from trapnest_counter.device_gaps import DeviceGapTracker
from trapnest_counter.ledger.state import LedgerState
from trapnest_counter.looks import LookThinner
from trapnest_counter.nest_gaps import NestGapTracker


@dataclass(slots=True)
class BarnState:
    """The root of a barn's saved state. It holds both methods' parts, so that the method can be changed."""

    device_gaps: DeviceGapTracker
    debounce: DebounceMethod
    ledger: LedgerState = field(default_factory=LedgerState)
    nest_states: dict[str, NestState] = field(default_factory=dict)
    """What the method last said of each nest, before gaps are allowed for."""
    thinners: dict[str, LookThinner] = field(default_factory=dict)
    """By camera, as are the next two."""
    border_filters: dict[str, BorderEggFilter] = field(default_factory=dict)
    models: dict[str, str | None] = field(default_factory=dict)
    look_requests: dict[str, tuple[float, str]] = field(default_factory=dict)
    """When a look at each nest was last asked for, and on account of which band."""
    last_tick: float = 0.0
    """When the nests that have no camera were last told the time."""
    nest_gaps: NestGapTracker = field(default_factory=NestGapTracker)

    @staticmethod
    def load(barn: str, saved: bytes | None) -> "BarnState":
        """Returns the state that `save` gave, or an empty one."""
        if saved:
            return _codec().validate_json(saved)
        return BarnState(DeviceGapTracker(barn), DebounceMethod(barn))

    def save(self) -> bytes:
        return _codec().dump_json(self)


@cache
def _codec() -> TypeAdapter[BarnState]:
    """Builds the codec on first use, since `replay` and `analyze` never need it."""
    return TypeAdapter(BarnState)
