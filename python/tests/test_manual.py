"""Every example in the manual runs, and prints what it should."""

import pytest
from manual import example, examples
from model import ASK, FINISH, scripted
from rig import PATIENCE, Bridge, background

# By heading: what Ana replies, and what the example then prints.
EXPECTED = {
    "Ask": (["1"], "Ana chose Staging\n"),
    "Ask now, wait later": (["1, 2", "Heron"], "('Linux', 'macOS') Heron\n"),
    "Comments": (["why?", "1"], "Ana: why?\nTrue\n"),
    "Proposals, numbers and dates": (
        ["answer: Fix the rounding of totals", "2027-03-04"],
        "Fix the rounding of totals True Thursday\n",
    ),
    "Files": (["It is blank"], "It is blank []\n"),
    "Notifications": ([], "['sms']\n"),
    "Evidence": ([], 'selected USER (dialog answer): "Deploy where?" -> "Staging"\n'),
    "Any other framework": (
        ["2 note: too much"],
        'False This call was not run. Ana denied it, and wrote: "too much"\n',
    ),
    "LangGraph": (["2"], "{'version': '1.4', 'approved': False}\n"),
    "OpenHands": (["1"], "finished\n"),
}
# These need another environment, and run with the tests in `approval`.
ELSEWHERE = ["OpenAI Agents SDK", "Pydantic AI"]


@pytest.mark.parametrize("heading", EXPECTED)
def test_example(heading: str, bridge: Bridge, capsys: pytest.CaptureFixture) -> None:
    replies, printed = EXPECTED[heading]
    code = example(heading)
    ran = background(lambda: exec(code, {"__name__": "example", "llm": scripted([ASK], [FINISH])}))
    for reply in replies:
        bridge.reply(reply)
    ran.result(PATIENCE)
    assert capsys.readouterr().out == printed


def test_no_example_is_missed() -> None:
    assert sorted(heading for heading, _ in examples()) == sorted([*EXPECTED, *ELSEWHERE])
