"""Both clients against the real bridge."""

import asyncio
from typing import Any

import pytest
from rig import (
    AGENT_TOKEN,
    ANA,
    ANA_TOKEN,
    PATIENCE,
    Bridge,
    Gateway,
    Proxy,
    Server,
    background,
    eventually,
)

from askbridge import (
    Answer,
    Ask,
    AsyncClient,
    Client,
    NoAnswer,
    Problem,
    Responder,
    SetupError,
    Unreachable,
    Untrusted,
)

WHERE = ("Deploy where?", ["Staging", "Production"])


def test_an_answer_arrives_and_is_collected(agent: Client, bridge: Bridge) -> None:
    asked = background(lambda: agent.ask(*WHERE, context="run-42", metadata={"n": 1}))
    bridge.reply("2")
    ask = asked.result(PATIENCE)
    assert ask.answer == Answer("Deploy where?", ("Production",), None, None)
    assert ask.answered_by == (Responder("Ana", "ana", f"sms:{ANA}", "text"),)
    assert (ask.chose("Production"), ask.chose("Staging")) == (True, False)
    (stored,) = bridge.asks()
    assert (stored["context"], stored["metadata"], stored["warnings"]) == ("run-42", {"n": 1}, [])
    assert stored["collected_at"] is not None


@pytest.mark.parametrize("stop", [Bridge.kill, Bridge.terminate])
def test_a_wait_outlasts_a_restart(
    kind: type, stop: Any, bridge: Bridge, proxy: Proxy, gateway: Gateway
) -> None:
    impatient = kind(proxy.url, AGENT_TOKEN, patience=0)
    asked = background(lambda: impatient.ask(*WHERE))
    bridge.shown()
    eventually(proxy.is_polled)
    stop(bridge)
    eventually(lambda: proxy.refused > 2)
    bridge.start()
    bridge.reply("1")
    assert asked.result(PATIENCE).chose("Staging")
    assert len(gateway.cards()) == 1


def test_an_ask_made_during_an_outage_arrives(agent: Client, bridge: Bridge, proxy: Proxy) -> None:
    bridge.kill()
    asked = background(lambda: agent.submit(*WHERE))
    eventually(lambda: proxy.refused)
    bridge.start()
    assert [asked.result(PATIENCE).id] == [ask["id"] for ask in bridge.asks()]


def test_a_lost_reply_makes_no_second_ask(agent: Client, bridge: Bridge, proxy: Proxy) -> None:
    proxy.loses_reply = lambda _: len(proxy.seen) < 3
    ask = agent.submit(*WHERE)
    assert proxy.seen == ["POST /v1/asks"] * 3
    assert [stored["id"] for stored in bridge.asks()] == [ask.id]


def test_giving_up_names_the_key_that_finds_the_ask(bridge: Bridge, proxy: Proxy) -> None:
    client = Client(proxy.url, AGENT_TOKEN, patience=0)
    proxy.loses_reply = lambda _: len(proxy.seen) == 1
    with pytest.raises(Unreachable) as caught:
        client.submit(*WHERE)
    again = client.submit(*WHERE, key=caught.value.key)
    assert [stored["id"] for stored in bridge.asks()] == [again.id]
    with pytest.raises(Problem) as refused:
        client.submit("Something else?", key=caught.value.key)
    assert refused.value.code == "idempotency_key_reused"


def test_an_outcome_survives_a_failure_to_collect(bridge: Bridge, proxy: Proxy) -> None:
    client = Client(proxy.url, AGENT_TOKEN, patience=0)
    proxy.loses_reply = lambda line: line.endswith("/collect")
    ask = client.submit(*WHERE)
    bridge.reply("1")
    assert client.wait(ask).chose("Staging")
    assert proxy.seen[-1].endswith("/collect")


def test_a_wait_that_ends_leaves_the_ask_open(agent: Client, bridge: Bridge) -> None:
    ask = agent.ask(*WHERE, wait_seconds=0.05)
    assert ask.pending and agent.wait(ask.id, 0).pending
    bridge.reply("1")
    assert agent.get(ask).raw["collected_at"] is None
    assert agent.cancel(ask).chose("Staging"), "the first outcome stands"
    bridge.kill()
    assert agent.wait(ask, 0.05).pending


def test_cancelling_a_task_leaves_the_ask_open(bridge: Bridge, proxy: Proxy) -> None:
    async def main() -> None:
        async with AsyncClient(proxy.url, AGENT_TOKEN) as client:
            task = asyncio.create_task(client.ask(*WHERE))
            await asyncio.to_thread(eventually, proxy.is_polled)
            task.cancel()
            await asyncio.wait([task])

    asyncio.run(main())
    assert [ask["status"] for ask in bridge.asks()] == ["pending"]


def test_only_an_answered_ask_has_answers(agent: Client, kind: type) -> None:
    person = kind(token=ANA_TOKEN)
    outcomes = {
        "pending": agent.submit(*WHERE),
        "cancelled": agent.cancel(agent.submit(*WHERE)),
        "dismissed": person.dismiss(agent.submit(*WHERE), "not today"),
        "defaulted": agent.ask(*WHERE, binding="desk", timeout_seconds=1, on_timeout="recommended"),
    }
    for status, ask in outcomes.items():
        assert (ask.status, ask.chose("Staging"), ask.answered_by) == (status, False, ())
        assert ask.defaults == ({"q1": ("Staging",)} if status == "defaulted" else {})
        with pytest.raises(NoAnswer, match=status):
            _ = ask.answers
        with pytest.raises(TypeError, match="neither true nor false"):
            bool(ask)


def test_a_note_or_typed_text_is_no_plain_choice(client: Client, ana: Client) -> None:
    for given in ({"selected": ["Staging"], "notes": "after lunch"}, {"text": "Staging, later"}):
        ask = ana.answer(client.submit(*WHERE), [{"id": "q1", **given}])
        assert ask.answered and not ask.chose("Staging")
    with pytest.raises(ValueError, match="not among"):
        ask.chose("staging")


def test_several_questions(agent: Client, ana: Client) -> None:
    extras = {"id": "extras", "question": "Extras?", "options": ["A", "B"], "multi_select": True}
    ask = agent.submit([extras, {"id": "name", "question": "Name 界?"}])
    ana.answer(ask, [{"id": "extras", "selected": ["B", "A"]}, {"id": "name", "text": "Zoë"}])
    ask = agent.wait(ask)
    assert ask.answers == {
        "extras": Answer("Extras?", ("A", "B"), None, None),
        "name": Answer("Name 界?", (), "Zoë", None),
    }
    with pytest.raises(ValueError, match="several questions"):
        _ = ask.answer


def test_refusals_come_at_once_and_name_the_field(agent: Client, proxy: Proxy) -> None:
    with pytest.raises(Problem, match="/questions/0/options") as caught:
        agent.submit("Where?", ["Same", "same"], timeout_seconds=-1)
    assert (caught.value.status, len(caught.value.errors), len(proxy.seen)) == (422, 2, 1)
    with pytest.raises(Problem) as caught:
        agent.answer(agent.submit(*WHERE), [{"id": "q1", "selected": ["Staging"]}])
    assert caught.value.status == 403


def test_slips_in_a_call_send_nothing(client: Client, proxy: Proxy) -> None:
    for error, words, call in [
        (TypeError, "bindng", lambda: client.ask("Where?", bindng="ops")),
        (TypeError, "list of labels", lambda: client.ask("Where?", "Staging")),
        (TypeError, "inside each", lambda: client.ask({"question": "Where?"}, ["Staging"])),
        (ValueError, "`key`", lambda: client.ask("Where?", key="a\nb")),
        (ValueError, "not the id", lambda: client.get("../events")),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert proxy.seen == []


@pytest.mark.parametrize("reply", [(200, b"<html>"), (200, b"[]"), (404, b"{}"), (302, b"")])
def test_another_server_is_not_taken_for_the_bridge(reply: tuple[int, bytes]) -> None:
    class Other(Server):
        def reply(self, *_: object) -> tuple[int, bytes]:
            return reply

    with Other() as other, pytest.raises(SetupError, match="check its URL"):
        Client(other.url, AGENT_TOKEN).ask("Where?")


def test_an_option_can_refuse_a_note(client: Client, ana: Client) -> None:
    ask = client.submit("Go?", [{"label": "Yes", "allow_note": False}, "No"], kind="permission")
    with pytest.raises(Problem, match="/answers/0/notes"):
        ana.answer(ask, [{"selected": ["Yes"], "notes": "if green"}])
    assert ana.answer(ask, [{"text": "Later"}]).chose_no_option


def test_chose_takes_no_answer_that_may_not_be_a_persons(client: Client, bridge: Bridge) -> None:
    bridge.distrust_the_relay()
    asked = client.submit(*WHERE)
    bridge.reply("1")
    relayed = client.wait(asked)
    admin = {"name": "admin", "person": "admin", "account": None, "via": "local"}
    local = Ask.from_json({**relayed.raw, "answered_by": [admin]})
    for ask, mend in ((relayed, "trusted = true"), (local, "askbridge init")):
        assert (ask.answer.selected, ask.chose("Production")) == (("Staging",), False)
        with pytest.raises(Untrusted, match=mend):
            ask.chose("Staging")
