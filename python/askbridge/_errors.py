"""What can go wrong between a client and the bridge."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


class AskbridgeError(Exception):
    """The base of this package's errors."""


class SetupError(AskbridgeError):
    """The address, the token or the configuration cannot be used."""


class Unreachable(AskbridgeError):
    """The bridge stayed away for longer than the client's patience."""

    key: str | None = None
    """The idempotency key of something that may have been stored. Send it again with this key."""


@dataclass(frozen=True)
class Mistake:
    """One thing wrong with the input. `pointer` is a JSON pointer into the request."""

    pointer: str
    detail: str


class Problem(AskbridgeError):
    """The bridge refused a request. `code` is stable, and `raw` is the whole RFC 9457 problem."""

    def __init__(self, raw: Mapping[str, Any]) -> None:
        super().__init__(raw)
        self.raw = raw
        self.code: str = raw["code"]
        self.status: int = raw["status"]
        self.detail: str = raw["detail"]
        self.errors = tuple(Mistake(e["pointer"], e["detail"]) for e in raw.get("errors", ()))

    def __str__(self) -> str:
        return "\n  ".join([self.detail, *(f"{e.pointer}: {e.detail}" for e in self.errors)])
