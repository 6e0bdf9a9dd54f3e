"""Comments, typed answers, files, undo, hand-over, delays and notifications, in both clients."""

import hashlib
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

import pytest
from rig import (
    AGENT_TOKEN,
    ANA_TOKEN,
    BO_TOKEN,
    PATIENCE,
    Bridge,
    Gateway,
    Proxy,
    Server,
    background,
    eventually,
)

from askbridge import Client, File, Problem, SetupError

WHERE = ("Deploy where?", ["Staging", "Production"])
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40


def test_each_comment_comes_once_across_a_kill(
    agent: Client, bridge: Bridge, proxy: Proxy, gateway: Gateway
) -> None:
    ask, heard = agent.submit(*WHERE, allow_comments=True), []

    def converse() -> None:
        for comment in agent.comments(ask):
            if comment.text == "why?":
                # This one arrives between the first comment and the agent's reply to it.
                bridge.reply("and when?")
            agent.comment(ask, f"About {comment.number}.")
            heard.append(comment)

    conversed = background(converse)
    bridge.reply("why?")
    eventually(lambda: len(heard) == 2)
    bridge.kill()
    eventually(lambda: proxy.refused)
    bridge.start()
    bridge.reply("sure?")
    eventually(lambda: gateway.showing("About 5."))
    bridge.reply("1")
    conversed.result(PATIENCE)

    assert [(c.number, c.text) for c in heard] == [(1, "why?"), (2, "and when?"), (5, "sure?")]
    assert (heard[0].name, heard[0].person) == ("Ana", "ana")
    assert abs(datetime.now(timezone.utc) - heard[0].at) < timedelta(hours=1)
    assert bridge.asks()[0]["collected_at"] is None
    assert agent.wait(ask).chose("Staging")
    assert [comment.text for comment in agent.comments(ask.id, seen=2)] == ["sure?"]
    assert agent.comment(ask, "Done.").comments[-1].author == "agent"


def test_only_a_wait_that_counts_comments_ends_at_one(agent: Client, ana: Client) -> None:
    ask = agent.submit(*WHERE, allow_comments=True)
    waited = background(lambda: agent.wait(ask, comments_seen=0))
    ana.comment(ask, "why?")
    commented = waited.result(PATIENCE)
    assert commented.pending and [comment.text for comment in commented.comments] == ["why?"]
    waited = background(lambda: agent.wait(commented))
    ana.comment(ask, "hello?")
    ana.dismiss(ask)
    assert waited.result(PATIENCE).status == "dismissed"


def test_a_lost_reply_stores_nothing_twice(agent: Client, proxy: Proxy, gateway: Gateway) -> None:
    ask = agent.submit(*WHERE)
    proxy.loses_reply = lambda line: line.startswith("POST") and proxy.seen.count(line) < 3
    assert len(agent.comment(ask, "One more fact.").comments) == 1
    agent.notify("1.4 is live")
    assert proxy.seen.count("POST /v1/notifications") == 3
    agent.notify("The end")
    eventually(lambda: gateway.showing("The end"))
    assert len(gateway.showing("1.4 is live")) == 1


def test_proposals_and_values_come_back_typed(agent: Client, ana: Client) -> None:
    ask = agent.submit(
        [
            {"id": "kept", "question": "Title?", "proposal": "Fix totals"},
            {"id": "changed", "question": "Body?", "proposal": "Rounds up."},
            {"id": "count", "question": "Replicas?", "type": "integer", "min": 0, "max": 9},
            {"id": "share", "question": "Share?", "type": "number"},
            {"id": "day", "question": "Day?", "type": "date", "min": date(2027, 1, 1)},
        ]
    )
    answers = [
        {"id": "kept", "accept": True},
        {"id": "changed", "text": "Rounds down.\n\n  Always."},
        {"id": "count", "value": 0},
        {"id": "share", "value": 0.25},
    ]
    with pytest.raises(Problem, match="/answers/4"):
        ana.answer(ask, [*answers, {"id": "day", "value": date(2026, 3, 4)}])
    ana.answer(ask, [*answers, {"id": "day", "value": date(2027, 3, 4)}])
    kept, changed, count, share, day = agent.wait(ask).answers.values()
    assert (kept.text, kept.edited, kept.value) == ("Fix totals", False, None)
    assert (changed.text, changed.edited) == ("Rounds down.\n\n  Always.", True)
    assert (count.value, type(count.value), count.edited) == (0, int, None)
    assert (share.value, day.value) == (0.25, date(2027, 3, 4))


def test_files_go_both_ways_byte_for_byte(agent: Client, ana: Client) -> None:
    digest = hashlib.sha256(PICTURE).hexdigest()
    ask = agent.submit(*WHERE, attachments=[agent.upload("a & é.png", PICTURE)], allow_files=True)
    assert [(f["name"], f["sha256"]) for f in ask.raw["attachments"]] == [("a & é.png", digest)]
    (comment,) = agent.comment(ask, "The log.", [agent.upload("run.log", b"ok\n")]).comments
    assert [ana.download(file) for file in comment.attachments] == [b"ok\n"]

    ana.answer(ask, [{"selected": ["Staging"], "attachments": [ana.upload("shot.png", PICTURE)]}])
    ask = agent.wait(ask)
    (file,) = ask.answer.attachments
    assert (file.name, file.media_type, file.size) == ("shot.png", "image/png", len(PICTURE))
    assert agent.download(file) == PICTURE
    assert not ask.chose("Staging"), "a file may be a condition, as a note may"


def test_a_body_past_the_limit_is_refused_at_once(kind: type, bridge: Bridge) -> None:
    agent = kind(token=AGENT_TOKEN, patience=0)
    assert agent.upload("big.bin", b"\xff" * (8 << 20)).startswith("att_")
    for send in (
        lambda: agent.upload("big.bin", bytes(40 << 20)),
        lambda: agent.notify("Done", details="x" * (40 << 20)),
    ):
        with pytest.raises(Problem, match="MiB") as caught:
            send()
        assert caught.value.code == "too_large"


def test_a_download_must_be_the_file() -> None:
    class Other(Server):
        def reply(self, *_: object) -> tuple[int, bytes]:
            return 200, b"<html>Sign in</html>"

    digest = hashlib.sha256(PICTURE).hexdigest()
    file = File("shot.png", "image/png", len(PICTURE), digest, f"/v1/asks/ask_1/files/{digest}")
    with Other() as other, Client(other.url, AGENT_TOKEN) as client:
        with pytest.raises(SetupError, match=r"not 'shot\.png'"):
            client.download(file)
        with pytest.raises(ValueError, match="not the path"):
            client.download(replace(file, url="/v1/audit"))


def test_an_undone_answer_never_reaches_the_agent(
    agent: Client, kind: type, bridge: Bridge
) -> None:
    ask = agent.submit(*WHERE, undo_seconds=300)
    bridge.reply("2")
    assert agent.get(ask).pending
    person = kind(token=ANA_TOKEN)
    assert person.undo(ask).pending
    person.answer(ask, [{"selected": ["Staging"]}])
    assert agent.wait(ask).chose("Staging")


def test_a_hand_over_lets_someone_else_answer(agent: Client, kind: type) -> None:
    ask, bo = agent.submit(*WHERE, binding="pair", to=["ana"]), kind(token=BO_TOKEN)
    with pytest.raises(Problem):
        bo.answer(ask, [{"selected": ["Staging"]}])
    assert kind(token=ANA_TOKEN).assign(ask, ["bo"]).assigned == ("bo",)
    assert bo.answer(ask, [{"selected": ["Staging"]}]).answered_by[0].name == "Bo"


def test_a_delayed_card_waits_until_it_is_delivered(
    agent: Client, bridge: Bridge, gateway: Gateway
) -> None:
    delayed = agent.submit("Later?", delay_seconds=300)
    agent.submit("Now?")
    bridge.shown("Now?")
    assert gateway.showing("Later?") == []
    agent.deliver(delayed)
    bridge.reply("Soon", "Later?")
    assert agent.deliver(delayed).answer.text == "Soon"


def test_a_follow_up_is_continued_by_a_reply(agent: Client, bridge: Bridge) -> None:
    ask = agent.submit("The tests pass.", kind="follow_up")
    bridge.reply("answer: now the docs")
    assert agent.wait(ask).answer.text == "now the docs"


def test_a_notification_is_delivered_and_is_no_ask(
    agent: Client, bridge: Bridge, gateway: Gateway
) -> None:
    sent = agent.notify("1.4 is live", details="All **214** passed.", silent=True, key="live")
    eventually(lambda: agent.notification(sent).deliveries[0].state == "sent")
    (message,) = gateway.showing("1.4 is live")
    assert "All 214 passed." in message and bridge.asks() == []


def test_slips_send_nothing(client: Client, proxy: Proxy) -> None:
    for error, words, call in [
        (TypeError, "reads no comments", lambda: client.ask(*WHERE, allow_comments=True)),
        (TypeError, "quorum", lambda: client.notify("Done", quorum=2)),
        (TypeError, "list of people", lambda: client.assign("ask_1", "bo")),
        (ValueError, "not the id", lambda: client.notification("../asks")),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert proxy.seen == []
