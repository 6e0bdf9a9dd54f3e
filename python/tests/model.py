"""A scripted model for OpenHands."""

import json
import uuid

from openhands.sdk.llm import Message, MessageToolCall, TextContent
from openhands.sdk.testing import TestLLM

WHERE = {"question": "Deploy where?", "options": [{"label": "Staging"}, {"label": "Production"}]}
ASK = ("ask_user", {"questions": [WHERE]})
FINISH = ("finish", {"message": "Done."})


def scripted(*turns: list[tuple[str, object]]) -> TestLLM:
    """Each turn is a list of tool calls."""

    def call(name: str, arguments: object) -> MessageToolCall:
        id_ = f"call_{uuid.uuid4().hex}"
        return MessageToolCall(
            id=id_, name=name, arguments=json.dumps(arguments), origin="completion"
        )

    def message(turn: list[tuple[str, object]]) -> Message:
        calls = [call(*each) for each in turn]
        return Message(role="assistant", content=[TextContent(text="")], tool_calls=calls)

    return TestLLM.from_messages([message(turn) for turn in turns])
