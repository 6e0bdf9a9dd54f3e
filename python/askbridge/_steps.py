"""The client's logic, with no network in it.

Each operation is a generator. It yields a request to send or seconds to sleep, and is given the
response or the failure, so the sync and async clients differ only in how they do those two things.
"""

import json
import logging
import math
import re
import time
import uuid
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import httpx

from ._address import Address
from ._ask import Ask
from ._errors import AskbridgeError, Problem, SetupError, Unreachable

T = TypeVar("T")
Reply = httpx.Response | httpx.RequestError | None
Steps = Generator[httpx.Request | float, Reply, T]

_log = logging.getLogger("askbridge")

_LONG_POLL = 25.0  # Under the idle limit of common proxies.
_TIMEOUT = 30.0
_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 2.0
_COLLECT_PATIENCE = 5.0


@dataclass(frozen=True)
class Operations:
    """What a client can do at one bridge."""

    address: Address
    patience: float

    def ask(self, request: object, key: str | None, wait_seconds: float | None) -> Steps[Ask]:
        until = _until(wait_seconds)
        ask = yield from self.submit(request, key)
        return (yield from self._outcome(ask, until))

    def submit(self, request: object, key: str | None) -> Steps[Ask]:
        key = str(uuid.uuid4()) if key is None else key
        if not re.fullmatch("[!-~]([ -~]{0,253}[!-~])?", key):
            raise ValueError("`key` must be 1 to 255 ASCII characters, with no space at either end")
        try:
            return (yield from self._persist("POST", "", self.patience, request, key))
        except Unreachable as error:
            error.key = key
            raise

    def get(self, ask: Ask | str) -> Steps[Ask]:
        return self._persist("GET", _path(ask), self.patience)

    def wait(self, ask: Ask | str, wait_seconds: float | None) -> Steps[Ask]:
        until = _until(wait_seconds)
        known = ask if isinstance(ask, Ask) else (yield from self.get(ask))
        return (yield from self._outcome(known, until))

    def act(self, ask: Ask | str, verb: str, body: Mapping[str, object]) -> Steps[Ask]:
        return self._persist("POST", f"{_path(ask)}/{verb}", self.patience, body)

    def cancel(self, ask: Ask | str) -> Steps[Ask]:
        try:
            return (yield from self.act(ask, "cancel", {}))
        except Problem as problem:
            if problem.code != "already_settled":
                raise
            return Ask.from_json(problem.raw["ask"])

    def watch(self, ask: Ask, until: float = math.inf) -> Steps[Ask]:
        """Waits for the outcome, and does not collect it."""
        while ask.pending:
            wait = min(_LONG_POLL, _left(until))
            try:
                ask = yield from self._send("GET", _path(ask), wait=wait)
            except Unreachable as error:
                _log.warning("still waiting for %s: %s", ask.id, error)
                try:
                    ask = yield from self._persist("GET", _path(ask), _left(until))
                except Unreachable:
                    return ask
            if ask.pending:
                if not _left(until):
                    return ask
                # A stopping bridge, or a proxy, may end every long poll at once.
                yield min(_FIRST_PAUSE, _left(until))
        return ask

    def _outcome(self, ask: Ask, until: float) -> Steps[Ask]:
        ask = yield from self.watch(ask, until)
        if ask.pending or ask.raw["collected_at"] is not None:
            return ask
        try:
            patience = min(self.patience, _COLLECT_PATIENCE)
            return (yield from self._persist("POST", f"{_path(ask)}/collect", patience, {}))
        except AskbridgeError as error:
            # The outcome is in hand, and must not be lost for want of a mark on its card.
            _log.info("%s was not marked as collected: %s", ask.id, error)
            return ask

    def _persist(
        self, method: str, path: str, patience: float, body: object = None, key: str | None = None
    ) -> Steps[Ask]:
        until, pause = _until(patience), _FIRST_PAUSE
        while True:
            try:
                return (yield from self._send(method, path, body, key))
            except Unreachable:
                if not _left(until):
                    raise
            yield min(pause, _left(until))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _send(
        self, method: str, path: str, body: object = None, key: str | None = None, wait: float = 0
    ) -> Steps[Ask]:
        base = self.address.url()
        headers = {"Authorization": f"Bearer {self.address.token}"}
        if key is not None:
            headers["Idempotency-Key"] = key
        if body is not None:
            headers["Content-Type"] = "application/json"
        reply = yield httpx.Request(
            method,
            f"{base}/v1/asks{path}",
            params={"wait": f"{wait:.3f}"} if wait else None,
            headers=headers,
            content=None if body is None else json.dumps(body, allow_nan=False),
            extensions={"timeout": httpx.Timeout(_TIMEOUT + wait, connect=10).as_dict()},
        )
        if not isinstance(reply, httpx.Response):
            raise Unreachable(f"cannot reach the bridge at {base}: {reply!r}") from reply
        return _read(reply)


def _read(response: httpx.Response) -> Ask:
    try:
        raw: Any = response.json()
        if response.is_success:
            return Ask.from_json(raw)
        problem = Problem(raw)
    except (ValueError, LookupError, TypeError):
        what = f"the reply ({response.status_code}) is not the bridge's; check its URL"
        # A proxy in front of a restarting bridge answers like this.
        is_passing = response.is_server_error or response.status_code in (408, 429)
        raise (Unreachable(what) if is_passing else SetupError(what)) from None
    is_passing = problem.code in ("unavailable", "busy", "rate_limited")
    raise Unreachable(problem.detail) if is_passing else problem


def _path(ask: Ask | str) -> str:
    name = ask.id if isinstance(ask, Ask) else ask
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise ValueError(f"{name!r} is not the id of an ask")
    return f"/{name}"


def _until(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds


def _left(until: float) -> float:
    return max(0.0, until - time.monotonic())
