"""The real OpenAI Agents SDK, with its own scripted model."""

import asyncio

import pytest
from agents import Agent, ApplyPatchTool, Runner, RunState, ShellTool, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from manual import example
from rig import AGENT_TOKEN, PATIENCE, Bridge, Gateway, Proxy, background

from askbridge import AsyncClient, Client
from askbridge.openai_agents import aapprove, approve

DONE = [assistant_message("Done.")]


def refunds(*orders: str) -> list:
    return [function_call("refund", {"order": o, "euros": 40}, call_id=f"c{o}") for o in orders]


def support(model: ScriptedModel, refunded: list[str]) -> Agent:
    @function_tool(needs_approval=True)
    def refund(order: str, euros: int) -> str:
        refunded.append(order)
        return "Refunded."

    return Agent(name="Support", model=model, tools=[refund])


def test_the_manuals_example(bridge: Bridge, capsys: pytest.CaptureFixture) -> None:
    names = {"__name__": "example", "model": ScriptedModel([refunds("A17"), DONE])}
    ran = background(lambda: exec(example("OpenAI Agents SDK"), names))
    bridge.reply("yes")
    ran.result(PATIENCE)
    assert capsys.readouterr().out == "Refunding 40\nDone.\n"


def test_a_restored_run_finds_its_cards_and_runs_only_what_was_allowed(
    bridge: Bridge, proxy: Proxy, gateway: Gateway
) -> None:
    model, refunded = ScriptedModel([refunds("A17", "B52"), DONE]), []
    agent = support(model, refunded)

    async def main() -> None:
        saved = (await Runner.run(agent, "Refund both.")).to_state().to_string()

        async def resume() -> None:
            async with AsyncClient(proxy.url, AGENT_TOKEN) as client:
                state = await RunState.from_string(agent, saved)
                await Runner.run(agent, await aapprove(client, state, conversation="one"))

        first = asyncio.create_task(resume())
        await asyncio.to_thread(bridge.reply, "yes", "B52")
        first.cancel()
        await asyncio.wait([first])
        await asyncio.to_thread(bridge.reply, "2 note: it was never paid", "A17")
        await resume()

    asyncio.run(main())
    assert refunded == ["B52"] and len(gateway.cards()) == 2
    assert 'Ana denied it, and wrote: "it was never paid"' in str(model.calls[-1].input)


def test_a_nested_agents_call_is_asked(client: Client, bridge: Bridge) -> None:
    refunded = []
    inner = support(ScriptedModel([refunds("A17"), DONE]), refunded)
    script = [[function_call("support", {"input": "Refund A17."}, call_id="outer")], DONE]
    outer = Agent(name="Desk", model=ScriptedModel(script), tools=[inner.as_tool("support", "")])
    state = Runner.run_sync(outer, "Help.").to_state()
    background(lambda: bridge.reply("yes", "A17"))
    result = Runner.run_sync(outer, approve(client, state, conversation="one"))
    assert (result.final_output, refunded) == ("Done.", ["A17"])


def test_a_shell_command_and_a_patch_are_shown(client: Client, bridge: Bridge) -> None:
    ran = []

    class Editor:
        def delete_file(self, operation: object) -> None:
            ran.append("patch")

    calls = [
        {"type": "shell_call", "id": "s", "call_id": "s", "status": "completed"}
        | {"action": {"commands": ["make clean"]}},
        {"type": "apply_patch_call", "id": "p", "call_id": "p", "status": "completed"}
        | {"operation": {"type": "delete_file", "path": "notes.md"}},
    ]
    tools = [
        ShellTool(executor=lambda _: ran.append("shell") or "", needs_approval=True),
        ApplyPatchTool(editor=Editor(), needs_approval=True),
    ]
    agent = Agent(name="Coder", model=ScriptedModel([calls, DONE]), tools=tools)
    state = Runner.run_sync(agent, "Tidy up.").to_state()
    background(lambda: (bridge.reply("yes", "make clean"), bridge.reply("no", "notes.md")))
    Runner.run_sync(agent, approve(client, state, conversation="one"))
    assert ran == ["shell"]
