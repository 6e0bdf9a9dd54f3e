"""The TypeScript example in docs/examples/ai-sdk, with the real AI SDK."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator

import pytest
from rig import AGENT_TOKEN, PATIENCE, Bridge, Gateway, Proxy, eventually

Start = Callable[..., subprocess.Popen]


@pytest.fixture
def demo(proxy: Proxy) -> Iterator[Start]:
    started = []

    def start(*arguments: str) -> subprocess.Popen:
        started.append(
            subprocess.Popen(
                ["node", "--experimental-strip-types", "demo.ts", *arguments],
                cwd=os.environ["AI_SDK_EXAMPLE"],
                env={
                    "PATH": os.environ["PATH"],
                    "ASKBRIDGE_URL": proxy.url,
                    "ASKBRIDGE_TOKEN": AGENT_TOKEN,
                },
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def told(process: subprocess.Popen) -> str:
    """What the model was told of a refund that did not run."""
    output = json.loads(process.communicate(timeout=PATIENCE)[0])
    assert output["type"] == "execution-denied"
    return output["reason"]


def test_an_approval_survives_restarts_and_is_for_one_call(
    demo: Start, bridge: Bridge, proxy: Proxy, gateway: Gateway
) -> None:
    first = demo("one")
    assert bridge.shown('"euros": 40')["kind"] == "permission"
    eventually(proxy.is_polled)
    first.kill()
    bridge.reply("yes")

    for arguments in (["two"], ["one", "B52"]):
        other = demo(*arguments)
        bridge.reply("why?")
        bridge.reply("2 note: never paid")
        assert told(other).endswith('Ana denied it. What was said: ["never paid","why?"]')

    bridge.kill()
    resumed = demo("one")
    eventually(lambda: proxy.refused)
    bridge.start()
    assert resumed.communicate(timeout=PATIENCE)[0].startswith("Refunding 40\n")
    assert len(gateway.cards()) == 3

    again = demo("one")
    bridge.reply("dismiss")
    assert "dismissed" in told(again)


def test_what_people_cannot_see_whole_is_refused(demo: Start, bridge: Bridge) -> None:
    assert "credential" in told(demo("one", "DB_PASSWORD=hunter2-Xk29fjq"))
    assert "too long" in told(demo("one", "word " * 4001))
    assert [ask["status"] for ask in bridge.asks()] == ["cancelled"]


def test_an_untrusted_allow_runs_nothing(demo: Start, bridge: Bridge) -> None:
    bridge.distrust_the_relay()
    process = demo()
    bridge.reply("1")
    printed, errors = process.communicate(timeout=PATIENCE)
    assert printed == "" and "grants no permission" in errors
