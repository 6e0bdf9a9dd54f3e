"""Asking people whether a model's tool calls may run. The frameworks' helpers share this."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._ask import Ask
from ._errors import Problem
from ._exchange import Steps
from ._operations import Operations
from ._request import Routing, check_keys, key_of

_ALLOW = "Allow"
_DENY = "Deny"
_NOT_RUN = "This call was not run."


@dataclass(frozen=True)
class ToolCall:
    """A call that a model wants to make. `arguments` is any JSON value."""

    id: str
    tool: str
    arguments: object


@dataclass(frozen=True)
class Verdict:
    """Whether a call may run, and what to tell the model. A call that is too long has no `ask`."""

    allowed: bool
    message: str
    ask: Ask | None

    def __bool__(self) -> bool:
        return self.allowed


def approve(
    operations: Operations, calls: Sequence[ToolCall], conversation: str, routing: Routing
) -> Steps[list[Verdict]]:
    """Posts every call's card, and then waits for them all."""
    check_keys(routing, Routing)
    ids = [call.id for call in calls]
    if not conversation:
        raise ValueError("`conversation` must name the conversation that these calls belong to")
    if not all(ids) or len(set(ids)) < len(ids):
        raise ValueError("each tool call needs an id of its own")

    posted: list[Ask | Verdict] = []
    for call in calls:
        posted.append((yield from _post(operations, call, _request(call, conversation, routing))))
    # Nothing is collected until all have settled, so that a crash meanwhile spends no approval.
    for ask in posted:
        if isinstance(ask, Ask):
            yield from operations.watch(ask)
    verdicts = []
    for ask in posted:
        if isinstance(ask, Ask):
            verdicts.append(_verdict((yield from operations.act(ask, "collect", {}))))
        else:
            verdicts.append(ask)
    return verdicts


def _request(call: ToolCall, conversation: str, routing: Routing) -> dict[str, Any]:
    # No line of JSON starts with a backtick, so no argument can end the fence.
    arguments = json.dumps(call.arguments, indent=2, ensure_ascii=False)
    return {
        "kind": "permission",
        "question": f"Call {call.tool}?",
        "details": f"```json\n{arguments}\n```",
        "options": [{"label": _ALLOW, "allow_note": False}, _DENY],
        "allow_other": False,
        "context": conversation,
        **routing,
    }


def _post(operations: Operations, call: ToolCall, request: dict[str, Any]) -> Steps[Ask | Verdict]:
    """Finds or makes the call's ask, or refuses a call that people could not see whole."""
    spent = 0
    try:
        ask = yield from operations.submit(request, key_of("approval", call.id, request, spent))
        # A collected verdict was used, and some models give many calls the same id.
        while ask.raw["collected_at"] is not None:
            spent += 1
            ask = yield from operations.submit(request, key_of("approval", call.id, request, spent))
    except Problem as problem:
        if problem.code != "too_large" and [e.pointer for e in problem.errors] != ["/details"]:
            raise
        why = "Its arguments are too long for people to review. Split it into smaller calls."
        return Verdict(False, f"{_NOT_RUN} {why}", None)
    if ask.raw["details"] != request["details"]:
        why = "Its arguments seem to hold a credential, which cannot be shown to people for review."
        ask = yield from operations.act_if_open(ask, "cancel")
        return Verdict(False, f"{_NOT_RUN} {why}", ask)
    return ask


def _verdict(ask: Ask) -> Verdict:
    who = " and ".join(responder.name for responder in ask.answered_by)
    if ask.chose(_ALLOW):
        return Verdict(True, f"{who} allowed this call.", ask)
    if ask.answered:
        why, words = f"{who} denied it", ask.answer.notes
    elif ask.status == "dismissed":
        why, words = f"{ask.raw['dismissed_by']['name']} declined to decide", ask.reason
    else:
        why, words = f"Nobody approved it (the request is {ask.status})", None
    end = f", and wrote: {json.dumps(words, ensure_ascii=False)}" if words else "."
    said = [comment.text for comment in ask.comments if comment.author == "person"]
    if said:
        end += f" People's comments: {json.dumps(said, ensure_ascii=False)}"
    return Verdict(False, f"{_NOT_RUN} {why}{end}", ask)
