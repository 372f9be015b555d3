"""Makes deterministic record ids. The same messages give the same ids, so a record made twice is stored once."""

from hashlib import blake2b


def record_id(barn: str, place: str, time: float, attempt: int = 0) -> str:
    """Returns the id of what began at this place and time. `attempt` tells apart two that began together."""
    key = f"{barn}/{place}/{time:.3f}/{attempt}"
    return blake2b(key.encode(), digest_size=10).hexdigest()
