"""Every example in docs/python.md runs, and prints what it should."""

import pytest
from manual import examples
from model import ASK, FINISH, scripted
from rig import PATIENCE, Bridge, background

# By heading: what Ana replies, and what the example then prints.
EXPECTED = {
    "Ask": (["1"], "Ana chose Staging\n"),
    "Ask now, wait later": (["1, 2", "Heron"], "('Linux', 'macOS') Heron\n"),
    "LangGraph": (["2"], "{'version': '1.4', 'approved': False}\n"),
    "OpenHands": (["1"], "finished\n"),
    "Evidence": ([], 'selected USER (dialog answer): "Deploy where?" -> "Staging"\n'),
}


@pytest.mark.parametrize(("heading", "code"), examples(), ids=[e[0] for e in examples()])
def test_example(heading: str, code: str, bridge: Bridge, capsys: pytest.CaptureFixture) -> None:
    replies, printed = EXPECTED[heading]
    ran = background(lambda: exec(code, {"__name__": "example", "llm": scripted([ASK], [FINISH])}))
    for reply in replies:
        bridge.reply(reply)
    ran.result(PATIENCE)
    assert capsys.readouterr().out == printed


def test_no_example_is_missed() -> None:
    assert [heading for heading, _ in examples()] == list(EXPECTED)
