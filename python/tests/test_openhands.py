"""The OpenHands tool, in the real SDK's loop with a scripted model."""

import json
import sys
import uuid
from typing import Any

import pytest
from model import ASK, FINISH, WHERE, scripted
from openhands.sdk import Agent, LocalConversation, Tool
from openhands.sdk.event import MessageEvent, ObservationEvent, UserRejectObservation
from rig import PATIENCE, Bridge, Gateway, background

from askbridge import Client, Problem
from askbridge.openhands import Asks, AskUserTool

THINK = ("think", {"thought": "It stands for an action."})
STAGING = [{"id": "q1", "selected": ["Staging"]}]


def converse(*turns: Any, **settings: Any) -> LocalConversation:
    """The same saved conversation each time, within one test."""
    agent = Agent(llm=scripted(*turns), tools=[Tool(name=AskUserTool.name, params=settings)])
    conversation = LocalConversation(
        agent, "work", persistence_dir="saved", conversation_id=uuid.UUID(int=1), visualizer=None
    )
    if not any(isinstance(event, MessageEvent) for event in conversation.state.events):
        conversation.send_message("Deploy it.")
    return conversation


def told(conversation: LocalConversation) -> list[dict[str, Any]]:
    events = [e for e in conversation.state.events if isinstance(e, MessageEvent) and e.sender]
    return [json.loads(event.llm_message.content[0].text.split("\n")[1]) for event in events]


def status(conversation: LocalConversation) -> str:
    return conversation.state.execution_status.value


def test_it_waits_through_a_restart(client: Client, bridge: Bridge, gateway: Gateway) -> None:
    first = converse([ASK], [FINISH], source="shop-api")
    asks = Asks(first, client)
    assert asks.run(wait_seconds=0) is False
    assert (status(first), asks.waiting) == ("paused", [bridge.shown()["id"]])
    assert told(first) == []
    first.close()

    second = converse([FINISH], source="shop-api")
    asks = Asks(second, client)
    ran = background(asks.run)
    bridge.reply("is it tested?")
    bridge.reply("2")
    assert ran.result(PATIENCE) is True
    (outcome,) = told(second)
    assert outcome["comments"] == [{"name": "Ana", "text": "is it tested?"}]
    assert outcome["answers"][0]["selected"] == ["Production"]
    assert (status(second), asks.waiting) == ("finished", [])
    (card,) = gateway.cards()
    assert "shop-api" in card
    assert bridge.asks()[0]["collected_at"] is not None


def test_a_crash_just_after_posting_makes_no_second_ask(
    client: Client, bridge: Bridge, monkeypatch: pytest.MonkeyPatch
) -> None:
    def submit_and_die(*arguments: Any, **settings: Any) -> None:
        Client.submit(client, *arguments, **settings)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(client, "submit", submit_and_die)
        Asks(converse([ASK]), client).run()
    asks = Asks(converse([FINISH]), client)
    assert (asks.waiting, asks.run(0)) == ([], False)
    assert asks.waiting == [ask["id"] for ask in bridge.asks()]


def test_answer_and_reject_need_a_person(client: Client, ana: Client) -> None:
    conversation = converse([ASK], [ASK], [FINISH])
    asks = Asks(conversation, client)
    asks.run(0)
    (first,) = asks.waiting
    with pytest.raises(Problem) as caught:
        asks.answer(first, STAGING, person=client)
    assert (caught.value.status, asks.waiting) == (403, [first])
    assert asks.answer(first, STAGING, person=ana).chose("Staging")
    with pytest.raises(ValueError, match="not waiting"):
        asks.reject(first, person=ana)

    assert asks.run(0) is False, "the same question in a later turn is a new ask"
    asks.reject(asks.waiting[0], "not today", person=ana)
    assert asks.run(0) is True
    answered, rejected = told(conversation)
    assert answered["answered_by"][0]["name"] == "Ana"
    assert (rejected["status"], rejected["reason"]) == ("dismissed", "not today")
    assert "answers" not in rejected


def test_a_default_is_not_told_as_an_answer(client: Client) -> None:
    settings = {"binding": "desk", "timeout_seconds": 1, "on_timeout": "recommended"}
    conversation = converse([ASK], [FINISH], **settings)
    assert Asks(conversation, client).run() is True
    (outcome,) = told(conversation)
    assert (outcome["status"], "answers" in outcome) == ("defaulted", False)


def test_finishing_in_the_same_turn_still_waits(client: Client, ana: Client) -> None:
    conversation = converse([ASK, FINISH], [FINISH])
    asks = Asks(conversation, client)
    assert asks.run(0) is False
    ana.answer(asks.waiting[0], STAGING)
    assert asks.run(0) is True
    assert (len(told(conversation)), conversation.agent.llm.remaining_responses) == (1, 0)


@pytest.mark.parametrize("turn", [[ASK, THINK], [THINK, ASK], [("ask_user", {}), THINK]], ids=str)
def test_nothing_runs_in_the_turn_of_a_question(turn: Any, client: Client, ana: Client) -> None:
    def seen(kind: type) -> int:
        events = conversation.state.events
        return sum(isinstance(event, kind) and event.tool_name == "think" for event in events)

    conversation = converse(turn, [THINK], [FINISH])
    asks = Asks(conversation, client)
    if not asks.run(0):
        assert seen(ObservationEvent) == 0
        ana.answer(asks.waiting[0], STAGING)
        assert asks.run(0) is True
    assert (seen(UserRejectObservation), seen(ObservationEvent)) == (1, 1)


def test_nothing_runs_in_a_restored_turn_of_a_question(
    client: Client, monkeypatch: pytest.MonkeyPatch
) -> None:
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(client, "submit", lambda *_, **__: sys.exit())
        Asks(converse([ASK, THINK]), client).run()
    conversation = converse([FINISH])
    assert Asks(conversation, client).run(0) is False
    ran = [e.tool_name for e in conversation.state.events if isinstance(e, ObservationEvent)]
    assert ran == ["ask_user"]


def errors(conversation: LocalConversation) -> list[str]:
    seen = [e.observation for e in conversation.state.events if isinstance(e, ObservationEvent)]
    return [observation.text for observation in seen if observation.is_error]


def test_a_bad_call_goes_back_to_the_model(client: Client, bridge: Bridge) -> None:
    twice = {**WHERE, "options": [{"label": "Same"}, {"label": "same"}]}
    conversation = converse([("ask_user", {"questions": [twice]})], [FINISH])
    assert Asks(conversation, client).run(0) is True
    (error,) = errors(conversation)
    assert "/questions/0/options" in error
    assert bridge.asks() == []


def test_a_conversation_without_asks_is_told_so() -> None:
    conversation = converse([ASK], [FINISH])
    conversation.run()
    (error,) = errors(conversation)
    assert "Nobody was asked" in error


def test_a_misspelt_setting_fails_at_the_start() -> None:
    with pytest.raises(TypeError, match="bindng"):
        converse([FINISH], bindng="ops")


def test_text_in_place_of_an_option_is_told_as_no_choice(client: Client, ana: Client) -> None:
    conversation = converse([ASK], [ASK], [FINISH])
    asks = Asks(conversation, client)
    for answer in ({"text": "Neither"}, {"selected": ["Staging"]}):
        asks.run(0)
        assert asks.answer(asks.waiting[0], [answer], person=ana).raw["kind"] == "permission"
    events = [e for e in conversation.state.events if isinstance(e, MessageEvent) and e.sender]
    warned = ["no option was chosen" in event.llm_message.content[0].text for event in events]
    assert warned == [True, False]
