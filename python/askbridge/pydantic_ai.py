"""Having people approve the deferred tool calls of a Pydantic AI agent."""

from collections.abc import Sequence
from typing import Any

from pydantic_ai import DeferredToolRequests, DeferredToolResults, RunContext, ToolDenied
from pydantic_ai.capabilities import HandleDeferredToolCalls
from typing_extensions import Unpack

from ._approval import ToolCall, Verdict
from ._client import AsyncClient, Client
from ._request import Routing

__all__ = ["aapprove", "approvals", "approve"]


def approvals(client: AsyncClient, **routing: Unpack[Routing]) -> HandleDeferredToolCalls[Any]:
    """A capability that asks people within the run. It leaves other deferred calls alone."""

    async def handle(run: RunContext[Any], requests: DeferredToolRequests) -> DeferredToolResults:
        return await aapprove(client, requests, conversation=run.conversation_id or "", **routing)

    return HandleDeferredToolCalls(handle)


def approve(
    client: Client, requests: DeferredToolRequests, *, conversation: str, **routing: Unpack[Routing]
) -> DeferredToolResults:
    """Waits for a verdict on each call that needs approval, for a run that ended with them."""
    verdicts = client.approve(_calls(requests), conversation=conversation, **routing)
    return _results(requests, verdicts)


async def aapprove(
    client: AsyncClient,
    requests: DeferredToolRequests,
    *,
    conversation: str,
    **routing: Unpack[Routing],
) -> DeferredToolResults:
    """As `approve`, for asyncio."""
    verdicts = await client.approve(_calls(requests), conversation=conversation, **routing)
    return _results(requests, verdicts)


def _calls(requests: DeferredToolRequests) -> list[ToolCall]:
    # The validated arguments are what the tool will get. A streamed run may not have them.
    validated = requests.validated_args
    return [
        ToolCall(c.tool_call_id, c.tool_name, validated.get(c.tool_call_id, c.args_as_dict()))
        for c in requests.approvals
    ]


def _results(requests: DeferredToolRequests, verdicts: Sequence[Verdict]) -> DeferredToolResults:
    pairs = zip(requests.approvals, verdicts, strict=True)
    return requests.build_results(
        approvals={call.tool_call_id: v.allowed or ToolDenied(v.message) for call, v in pairs}
    )
