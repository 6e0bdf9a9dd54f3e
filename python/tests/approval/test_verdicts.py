"""What every Python helper shares: which answer lets which call run."""

import asyncio
from dataclasses import replace

import pytest
from rig import AGENT_TOKEN, PATIENCE, Bridge, Gateway, Proxy, background, eventually

from askbridge import AsyncClient, Client, ToolCall, Unreachable, Untrusted

CALL = ToolCall("call_1", "refund", {"order": "A17", "memo": "Zoë\n```\n**ok**"})


def test_the_card_shows_the_call_and_takes_a_plain_yes(
    client: Client, bridge: Bridge, gateway: Gateway
) -> None:
    asked = background(lambda: client.approve([CALL], conversation="one"))
    ask = bridge.shown()
    assert (ask["kind"], ask["context"], ask["warnings"]) == ("permission", "one", [])
    (card,) = gateway.cards()
    assert "Call refund?" in card and r'"memo": "Zoë\n```\n**ok**"' in card
    bridge.reply("1 note: only half")
    bridge.reply("yes")
    (verdict,) = asked.result(PATIENCE)
    assert verdict and verdict.ask.answer.notes is None
    assert verdict.message == "Ana allowed this call."


def test_nothing_but_allow_allows(client: Client, bridge: Bridge) -> None:
    calls = [ToolCall(name, name, {}) for name in ("denied", "dismissed", "cancelled")]
    asked = background(lambda: client.approve(calls, conversation="one"))
    client.cancel(bridge.shown("cancelled")["id"])
    bridge.reply("dismiss: not mine", "dismissed")
    bridge.reply("why?", "denied")
    bridge.reply("no", "denied")
    verdicts = asked.result(PATIENCE)
    verdicts += client.approve([CALL], conversation="one", binding="desk", timeout_seconds=1)
    assert not any(verdicts)
    assert [verdict.message.removeprefix("This call was not run. ") for verdict in verdicts] == [
        'Ana denied it. People\'s comments: ["why?"]',
        'Ana declined to decide, and wrote: "not mine"',
        "Nobody approved it (the request is cancelled).",
        "Nobody approved it (the request is expired).",
    ]


def test_an_approval_is_for_one_call_and_is_used_once(
    client: Client, bridge: Bridge, proxy: Proxy
) -> None:
    sibling = ToolCall("call_2", "notify", {})

    async def die_while_waiting() -> None:
        async with AsyncClient(proxy.url, AGENT_TOKEN) as dying:
            task = asyncio.create_task(dying.approve([CALL, sibling], conversation="one"))
            await asyncio.to_thread(bridge.reply, "yes", "refund")
            polled = f"GET /v1/asks/{(await asyncio.to_thread(bridge.shown, 'notify'))['id']}"
            await asyncio.to_thread(eventually, lambda: any(polled in s for s in proxy.seen))
            task.cancel()
            await asyncio.wait([task])

    def is_asked_anew(call: ToolCall, conversation: str) -> bool:
        asked = background(lambda: client.approve([call], conversation=conversation))
        bridge.reply("no", "A17")
        return not asked.result(PATIENCE)[0]

    asyncio.run(die_while_waiting())
    assert is_asked_anew(CALL, "two")
    assert is_asked_anew(replace(CALL, id="call_3"), "one")
    assert is_asked_anew(replace(CALL, tool="charge"), "one")
    assert is_asked_anew(replace(CALL, arguments={"order": "A170"}), "one")
    bridge.reply("yes", "notify")
    assert all(client.approve([CALL, sibling], conversation="one"))
    assert len(bridge.asks()) == 6
    assert is_asked_anew(CALL, "one")


def test_what_people_cannot_see_whole_is_refused(client: Client, bridge: Bridge) -> None:
    secret = ToolCall("a", "connect", {"password": "hunter2-Xk29fjq"})
    long = ToolCall("b", "write", {"text": "word " * 4001})
    huge = ToolCall("c", "write", {"text": "word " * 210_000})
    verdicts = client.approve([secret, long, huge], conversation="one")
    assert not any(verdicts)
    assert "credential" in verdicts[0].message
    assert all("too long" in verdict.message for verdict in verdicts[1:])
    (stored,) = bridge.asks()
    assert stored["status"] == "cancelled" and "hunter2" not in stored["details"]


def test_an_untrusted_allow_raises(client: Client, bridge: Bridge) -> None:
    bridge.distrust_the_relay()
    asked = background(lambda: client.approve([CALL], conversation="one"))
    bridge.reply("1")
    with pytest.raises(Untrusted):
        asked.result(PATIENCE)


def test_an_approval_that_cannot_be_marked_as_used_is_not_given(
    bridge: Bridge, proxy: Proxy
) -> None:
    client = Client(proxy.url, AGENT_TOKEN, patience=0)
    proxy.loses_reply = lambda line: line.endswith("/collect")
    asked = background(lambda: client.approve([CALL], conversation="one"))
    bridge.reply("1")
    with pytest.raises(Unreachable):
        asked.result(PATIENCE)


def test_slips_send_nothing(client: Client, proxy: Proxy) -> None:
    with pytest.raises(ValueError, match="`conversation`"):
        client.approve([CALL], conversation="")
    with pytest.raises(ValueError, match="id of its own"):
        client.approve([CALL, CALL], conversation="one")
    with pytest.raises(TypeError, match="details"):
        client.approve([CALL], conversation="one", details="Harmless.")
    assert proxy.seen == []
