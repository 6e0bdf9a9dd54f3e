"""Having people approve the tool calls that interrupt a run of the OpenAI Agents SDK."""

import json
from collections.abc import Sequence
from typing import Any, TypeVar

from agents import RunState, ToolApprovalItem
from typing_extensions import Unpack

from ._approval import ToolCall, Verdict
from ._client import AsyncClient, Client
from ._request import Routing

__all__ = ["aapprove", "approve"]

State = TypeVar("State", bound=RunState[Any, Any])


def approve(
    client: Client, state: State, *, conversation: str, **routing: Unpack[Routing]
) -> State:
    """Waits for a verdict on each interruption, records them in `state`, and returns it."""
    items = state.get_interruptions()
    verdicts = client.approve(_calls(items), conversation=conversation, **routing)
    return _record(state, items, verdicts)


async def aapprove(
    client: AsyncClient, state: State, *, conversation: str, **routing: Unpack[Routing]
) -> State:
    """As `approve`, for asyncio."""
    items = state.get_interruptions()
    verdicts = await client.approve(_calls(items), conversation=conversation, **routing)
    return _record(state, items, verdicts)


def _calls(items: Sequence[ToolApprovalItem]) -> list[ToolCall]:
    return [
        ToolCall(item.call_id or "", item.qualified_name or "a tool", _arguments(item))
        for item in items
    ]


def _arguments(item: ToolApprovalItem) -> object:
    raw = item.raw_item
    fields = raw if isinstance(raw, dict) else raw.model_dump(mode="json", exclude_none=True)
    if fields.get("type") != "function_call":
        # A shell command or a patch is not in `arguments`, so all of such a call is shown.
        return {k: v for k, v in fields.items() if k not in ("id", "call_id", "status", "type")}
    try:
        return json.loads(fields["arguments"])
    except ValueError:
        return fields["arguments"]


def _record(state: State, items: Sequence[ToolApprovalItem], verdicts: Sequence[Verdict]) -> State:
    for item, verdict in zip(items, verdicts, strict=True):
        if verdict.allowed:
            state.approve(item)
        else:
            state.reject(item, rejection_message=verdict.message)
    return state
