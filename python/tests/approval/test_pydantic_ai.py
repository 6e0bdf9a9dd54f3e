"""The real Pydantic AI, with a scripted model."""

import asyncio

import pytest
from manual import example
from pydantic_ai import Agent, DeferredToolRequests, ModelResponse, TextPart, Tool, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from rig import AGENT_TOKEN, PATIENCE, Bridge, Proxy, background

from askbridge import AsyncClient, Client, Untrusted
from askbridge.pydantic_ai import approvals, approve


def scripted(*turns: list[dict]) -> FunctionModel:
    """Makes each turn's refunds, with ids that repeat, and then says what it was last told."""
    left = list(turns)

    def respond(messages: list, _: object) -> ModelResponse:
        if not left:
            return ModelResponse([TextPart(" | ".join(p.content for p in messages[-1].parts))])
        calls = enumerate(left.pop(0))
        return ModelResponse([ToolCallPart("refund", args, f"call_{n}") for n, args in calls])

    return FunctionModel(respond)


def tools(refunded: list[str]) -> list[Tool]:
    def refund(order: str, euros: int = 999) -> str:
        refunded.append(order)
        return "Refunded."

    return [Tool(refund, requires_approval=True)]


def run(proxy: Proxy, model: FunctionModel, refunded: list[str]) -> str:
    async def main() -> str:
        async with AsyncClient(proxy.url, AGENT_TOKEN) as client:
            agent = Agent(model, tools=tools(refunded), capabilities=[approvals(client)])
            return (await agent.run("Refund.")).output

    return asyncio.run(main())


def test_the_manuals_example(bridge: Bridge, capsys: pytest.CaptureFixture) -> None:
    names = {"__name__": "example", "model": scripted([{"order": "A17", "euros": 40}])}
    ran = background(lambda: exec(example("Pydantic AI"), names))
    bridge.reply("yes")
    ran.result(PATIENCE)
    assert capsys.readouterr().out == "Refunding 40\nRefunded.\n"
    assert bridge.asks()[0]["context"] == "ticket-4711"


def test_a_repeated_call_with_the_same_id_is_asked_again(bridge: Bridge, proxy: Proxy) -> None:
    refunded = []
    ran = background(lambda: run(proxy, scripted([{"order": "A17"}], [{"order": "A17"}]), refunded))
    bridge.reply("yes", '"euros": 999')
    bridge.reply("2 note: once is enough")
    assert ran.result(PATIENCE).endswith('Ana denied it, and wrote: "once is enough"')
    assert refunded == ["A17"]


def test_an_untrusted_allow_runs_nothing(bridge: Bridge, proxy: Proxy) -> None:
    bridge.distrust_the_relay()
    refunded = []
    ran = background(lambda: run(proxy, scripted([{"order": "A17"}]), refunded))
    bridge.reply("1")
    with pytest.raises(Untrusted):
        ran.result(PATIENCE)
    assert refunded == []


def test_a_run_that_ended_goes_on_with_the_verdicts(client: Client, bridge: Bridge) -> None:
    model, refunded = scripted([{"order": "A17"}, {"order": "B52"}]), []
    agent = Agent(model, tools=tools(refunded), output_type=[str, DeferredToolRequests])
    first = agent.run_sync("Refund both.")
    background(lambda: (bridge.reply("yes", "B52"), bridge.reply("no", "A17")))
    results = approve(client, first.output, conversation=first.conversation_id)
    second = agent.run_sync(message_history=first.all_messages(), deferred_tool_results=results)
    assert refunded == ["B52"] and "Ana denied it." in second.output
