"""One request to the bridge, and its retries.

Each is a generator. It yields a request to send or seconds to sleep, and is given the response or
the failure, so the sync and async clients differ only in how they do those two things.
"""

import math
import time
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import httpx

from ._address import Address
from ._errors import Problem, SetupError, Unreachable

T = TypeVar("T")
Reply = httpx.Response | httpx.RequestError | None
Steps = Generator[httpx.Request | float, Reply, T]

FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 2.0
_TIMEOUT = 30.0


@dataclass(frozen=True)
class Call(Generic[T]):
    """A request, and how to read its successful response."""

    method: str
    path: str
    read: Callable[[httpx.Response], T]
    body: bytes | None = None
    is_file: bool = False
    query: Mapping[str, str] = field(default_factory=dict)
    key: str | None = None
    wait: float = 0


def persist(address: Address, call: Call[T], patience: float) -> Steps[T]:
    """Sends the request until the bridge replies, for up to `patience` seconds."""
    until, pause = deadline(patience), FIRST_PAUSE
    while True:
        try:
            return (yield from send(address, call))
        except Unreachable:
            if not left(until):
                raise
        yield min(pause, left(until))
        pause = min(2 * pause, _LONGEST_PAUSE)


def send(address: Address, call: Call[T]) -> Steps[T]:
    base = address.url()
    headers = {"Authorization": f"Bearer {address.token}"}
    if call.key is not None:
        headers["Idempotency-Key"] = call.key
    if call.body is not None:
        headers["Content-Type"] = "application/octet-stream" if call.is_file else "application/json"
        _check_size(call.body, "a file" if call.is_file else "a request", 8 if call.is_file else 1)
    query = {"wait": f"{call.wait:.3f}"} if call.wait else {}
    reply = yield httpx.Request(
        call.method,
        f"{base}{call.path}",
        params={**query, **call.query} or None,
        headers=headers,
        content=call.body,
        extensions={"timeout": httpx.Timeout(_TIMEOUT + call.wait, connect=10).as_dict()},
    )
    if not isinstance(reply, httpx.Response):
        raise Unreachable(f"cannot reach the bridge at {base}: {reply!r}") from reply
    return _read(reply, call.read)


def _check_size(body: bytes, what: str, most_mib: int) -> None:
    """The bridge hangs up on a larger body, which would look like an outage and be retried."""
    if len(body) > most_mib << 20:
        detail = f"{what} may have up to {most_mib} MiB, and this has {len(body)} bytes"
        raise Problem({"code": "too_large", "status": 413, "detail": detail})


def _read(response: httpx.Response, read: Callable[[httpx.Response], T]) -> T:
    try:
        if response.is_success:
            return read(response)
        problem = Problem(response.json())
    except (ValueError, LookupError, TypeError):
        what = f"the reply ({response.status_code}) is not the bridge's; check its URL"
        # A proxy in front of a restarting bridge answers like this.
        is_passing = response.is_server_error or response.status_code in (408, 429)
        raise (Unreachable(what) if is_passing else SetupError(what)) from None
    is_passing = problem.code in ("unavailable", "busy", "rate_limited")
    raise Unreachable(problem.detail) if is_passing else problem


def deadline(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds


def left(until: float) -> float:
    return max(0.0, until - time.monotonic())
