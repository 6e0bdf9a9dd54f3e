"""A notification as the bridge reports it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Notification:
    """Something that people are told, and that needs no answer."""

    id: str
    deliveries: tuple[Delivery, ...]
    raw: Mapping[str, Any] = field(repr=False, hash=False)
    """The bridge's whole JSON."""

    @classmethod
    def from_json(cls, raw: Mapping[str, Any]) -> Notification:
        """Reads a notification from the API."""
        deliveries = (
            Delivery(d["connection"], d["chat"], d["state"], d["error"]) for d in raw["deliveries"]
        )
        return cls(raw["id"], tuple(deliveries), raw)


@dataclass(frozen=True)
class Delivery:
    """How far a notification has come in one chat."""

    connection: str
    chat: str
    state: Literal["queued", "sent", "failed"]
    error: str | None
