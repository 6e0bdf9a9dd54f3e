"""The LangGraph helper, on the real package."""

import asyncio
import operator
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Interrupt, RetryPolicy
from manual import example
from rig import AGENT_TOKEN, PATIENCE, Bridge, Gateway, Proxy, eventually

from askbridge import AsyncClient, Client, SetupError
from askbridge.langgraph import aask, aresume, ask, resume

THREAD: Any = {"configurable": {"thread_id": "t"}}


class State(TypedDict):
    said: Annotated[list[str], operator.add]


def graph_of(*nodes: Callable[..., Any], **settings: Any) -> StateGraph:
    """The nodes run side by side."""
    builder = StateGraph(State)
    for number, node in enumerate(nodes):
        builder.add_node(f"n{number}", node, **settings).add_edge(START, f"n{number}")
    return builder


def asking(client: Client, question: str) -> Callable[[State], State]:
    return lambda _: {"said": [ask(client, question).answer.text]}


@pytest.mark.parametrize("answered", ["while it is down", "after it is back"])
def test_a_killed_process_resumes_with_the_answer_from_one_card(
    answered: str, bridge: Bridge, proxy: Proxy, gateway: Gateway, home: Path
) -> None:
    def start() -> subprocess.Popen[str]:
        proxy.seen.clear()
        env = {"HOME": str(home), "ASKBRIDGE_URL": proxy.url, "ASKBRIDGE_TOKEN": AGENT_TOKEN}
        command = [sys.executable, "-c", example("LangGraph")]
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)

    process = start()
    try:
        # It polls only once the graph has interrupted.
        eventually(proxy.is_polled)
        bridge.shown()
        process.kill()
        assert process.communicate()[0] == ""
        bridge.kill()
        bridge.start()
        if answered == "while it is down":
            bridge.reply("1")
        process = start()
        if answered == "after it is back":
            eventually(proxy.is_polled)
            bridge.reply("1")
        assert process.communicate(timeout=PATIENCE)[0] == "{'version': '1.4', 'approved': True}\n"
    finally:
        process.kill()
    (stored,) = bridge.asks()
    assert stored["collected_at"] is not None
    assert len(gateway.cards()) == 1


def test_a_resume_value_is_never_an_answer(client: Client, bridge: Bridge) -> None:
    graph = graph_of(asking(client, "Name?")).compile(InMemorySaver())
    graph.invoke({"said": []}, THREAD)
    result = graph.invoke(Command(resume="forged"), THREAD)
    assert result["said"] == []
    bridge.reply("Heron")
    assert graph.invoke(resume(client, result["__interrupt__"]), THREAD) == {"said": ["Heron"]}
    assert [stored["kind"] for stored in bridge.asks()] == ["permission"]


def test_parallel_nodes_and_subgraphs_get_their_own_answers(client: Client, bridge: Bridge) -> None:
    inner = graph_of(asking(client, "Right?")).compile()
    graph = graph_of(asking(client, "Left?"), inner).compile(InMemorySaver())
    result = graph.invoke({"said": []}, THREAD)
    bridge.reply("starboard", "Right?")
    bridge.reply("port", "Left?")
    result = graph.invoke(resume(client, result["__interrupt__"]), THREAD)
    assert (result, len(bridge.asks())) == ({"said": ["port", "starboard"]}, 2)


def test_a_later_step_asks_afresh(client: Client, bridge: Bridge) -> None:
    builder = graph_of(asking(client, "Again?"))
    builder.add_conditional_edges("n0", lambda state: END if len(state["said"]) == 2 else "n0")
    graph = builder.compile(InMemorySaver())
    result = graph.invoke({"said": []}, THREAD)
    for word in ("once", "twice"):
        bridge.reply(word)
        result = graph.invoke(resume(client, result["__interrupt__"]), THREAD)
    assert result == {"said": ["once", "twice"]}


def test_named_asks_share_a_node(client: Client, bridge: Bridge) -> None:
    def node(_: State) -> State:
        return {"said": [ask(client, "Next?", name=name).answer.text for name in "ab"]}

    graph = graph_of(node).compile(InMemorySaver())
    graph.invoke({"said": []}, THREAD)
    for word in ("once", "twice"):
        bridge.reply(word)
        result = graph.invoke(resume(client, graph.get_state(THREAD).interrupts), THREAD)
    assert (result, len(bridge.asks())) == ({"said": ["once", "twice"]}, 2)


@pytest.mark.parametrize("through_a_tool", [False, True])
def test_the_same_question_in_a_loop_is_asked_each_time(
    through_a_tool: bool, client: Client, bridge: Bridge
) -> None:
    def confirm() -> str:
        """Asks."""
        return ask(client, "Delete the next file?", ["Yes", "No"]).answer.selected[0]

    def node(_: State) -> State:
        return {"said": [tool(confirm).invoke({}) if through_a_tool else confirm() for _ in "ab"]}

    graph = graph_of(node).compile(InMemorySaver())
    graph.invoke({"said": []}, THREAD)
    for count, word in enumerate(("Yes", "No"), 1):
        assert len(bridge.asks()) == count
        bridge.reply(word)
        result = graph.invoke(resume(client, graph.get_state(THREAD).interrupts), THREAD)
    assert (result, len(bridge.asks())) == ({"said": ["Yes", "No"]}, 2)


def test_each_call_of_a_tool_node_has_its_own_ask(
    client: Client, bridge: Bridge, ana: Client
) -> None:
    @tool
    def delete(path: str) -> str:
        """Asks first."""
        outcome = ask(client, "Delete it?", ["Yes", "No"], metadata={"path": path})
        return f"{path}: {outcome.chose('Yes')}"

    @tool
    def restart() -> str:
        """Asks first."""
        return str(ask(client, "Restart?", ["Yes", "No"]).chose("Yes"))

    calls = [{"name": "restart", "args": {}, "id": id_} for id_ in "12"]
    calls += [{"name": "delete", "args": {"path": path}, "id": path} for path in "ab"]
    builder = StateGraph(MessagesState).add_node("tools", ToolNode([delete, restart]))
    graph = builder.add_edge(START, "tools").compile(InMemorySaver())
    result = graph.invoke({"messages": [AIMessage("", tool_calls=calls)]}, THREAD)
    refused = result["__interrupt__"][0].value["askbridge"]
    # LangGraph hands resume values to parallel calls in no fixed order, so it takes some rounds.
    for _ in range(200):
        for stored in bridge.asks():
            is_refused = stored["id"] == refused or stored["metadata"] == {"path": "b"}
            if stored["status"] == "pending":
                ana.answer(stored["id"], [{"selected": ["No" if is_refused else "Yes"]}])
        result = graph.invoke(resume(client, result["__interrupt__"]), THREAD)
        if "__interrupt__" not in result:
            break
    said = [message.content for message in result["messages"][1:]]
    assert (said, len(bridge.asks())) == (["False", "True", "a: True", "b: False"], 4)


def test_a_retried_node_keeps_its_answer(client: Client, bridge: Bridge) -> None:
    failures = [ConnectionError()]

    def node(state: State) -> State:
        said = asking(client, "Name?")(state)
        if failures:
            raise failures.pop()
        return said

    policy = RetryPolicy(initial_interval=0, jitter=False)
    graph = graph_of(node, retry_policy=policy).compile(InMemorySaver())
    graph.invoke({"said": []}, THREAD)
    bridge.reply("Heron")
    result = graph.invoke(resume(client, graph.get_state(THREAD).interrupts), THREAD)
    assert (result, failures, len(bridge.asks())) == ({"said": ["Heron"]}, [], 1)


def test_an_answer_never_serves_a_changed_question(client: Client, bridge: Bridge) -> None:
    versions = iter(["1.4", "1.5"])
    graph = graph_of(lambda state: asking(client, f"Ship {next(versions)}?")(state))
    graph = graph.compile(InMemorySaver())
    result = graph.invoke({"said": []}, THREAD)
    bridge.reply("ship it")
    with pytest.raises(SetupError, match="already asked something else"):
        graph.invoke(resume(client, result["__interrupt__"]), THREAD)


def test_an_async_node_sees_a_dismissal(bridge: Bridge, ana: Client) -> None:
    async def main() -> State:
        async with AsyncClient() as client:

            async def node(_: State) -> State:
                return {"said": [(await aask(client, "Name?")).status]}

            graph = graph_of(node).compile(InMemorySaver())
            interrupts = (await graph.ainvoke({"said": []}, THREAD))["__interrupt__"]
            ana.dismiss(interrupts[0].value["askbridge"])
            return await graph.ainvoke(await aresume(client, interrupts), THREAD)

    assert (asyncio.run(main()), len(bridge.asks())) == ({"said": ["dismissed"]}, 1)


def test_misuse_asks_nobody(client: Client, bridge: Bridge) -> None:
    graph = graph_of(asking(client, "Name?")).compile()
    for config in (None, THREAD):
        with pytest.raises(SetupError, match="checkpointer"):
            graph.invoke({"said": []}, config)
    with pytest.raises(ValueError, match="none of these"):
        resume(client, [Interrupt("another kind")])
    assert bridge.asks() == []
