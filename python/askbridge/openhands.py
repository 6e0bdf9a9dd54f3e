"""An `ask_user` tool for the OpenHands SDK. The conversation pauses until its asks settle."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, cast
from weakref import WeakKeyDictionary

from openhands.sdk import BaseConversation, LocalConversation
from openhands.sdk.conversation.state import ConversationExecutionStatus, ConversationState
from openhands.sdk.conversation.types import ConversationCallbackType
from openhands.sdk.event import ActionEvent, Event, MessageEvent, ObservationEvent
from openhands.sdk.tool import (
    Action,
    Observation,
    ToolAnnotations,
    ToolDefinition,
    ToolExecutor,
    register_tool,
)
from pydantic import BaseModel, Field
from typing_extensions import Self

from ._ask import Ask
from ._client import Answers, Client
from ._errors import AskbridgeError
from ._request import Question, Settings, build_request, key_of

__all__ = ["AskUserAction", "AskUserObservation", "AskUserTool", "Asks"]

_SENDER = "askbridge:"
_DESCRIPTION = """Ask the people you work for, when a decision is theirs and a guess would be costly.

Give 1 to 5 questions. No other tool runs in the same turn: the conversation pauses, and the outcome
arrives as the next message. Only the status "answered" means that a person answered."""
_HELD_BACK = (
    "Not run, because you asked a question in the same turn. "
    "Call it again once you have an answer that allows it."
)

# Kept out of the tool's parameters, since those are saved with the conversation.
_clients: WeakKeyDictionary[LocalConversation, Client] = WeakKeyDictionary()


class Asks:
    """The asks of one conversation. Its state is in the event log, so it survives a restart."""

    def __init__(self, conversation: LocalConversation, client: Client) -> None:
        # The base class, since a decorator hides the signatures of the subclass from mypy.
        self._conversation: BaseConversation = conversation
        self._state = conversation.state
        self._client = _clients[conversation] = client
        # The SDK takes callbacks only when a conversation is made. It builds the second of these
        # from the first again whenever it loads hooks.
        conversation._base_callback = _guarded(conversation._base_callback, self._state)
        conversation._on_event = _guarded(conversation._on_event, self._state)

    @property
    def waiting(self) -> list[str]:
        """The ids of the asks whose outcome the agent has not been told."""
        asked: list[str] = []
        told: set[str | None] = set()
        for event in self._state.active_branch():
            if isinstance(event, MessageEvent):
                told.add(event.sender)
            elif isinstance(event, ObservationEvent):
                seen = event.observation
                if isinstance(seen, AskUserObservation) and seen.ask_id is not None:
                    asked.append(seen.ask_id)
        return [id_ for id_ in dict.fromkeys(asked) if _SENDER + id_ not in told]

    def run(self, wait_seconds: float | None = None) -> bool:
        """Runs the conversation through its asks.

        Returns False, with the conversation still waiting, if an ask outlasts `wait_seconds`.
        """
        # A restored conversation may have stopped in the middle of a turn.
        _hold_back(self._state)
        while True:
            for id_ in self.waiting:
                if self._tell(self._client.wait(id_, wait_seconds)).pending:
                    return False
            self._conversation.run()
            if not self.waiting:
                return True

    def answer(self, ask_id: str, answers: Answers, *, person: Client) -> Ask:
        """Answers from your own interface. `person` holds a responder's token."""
        return self._settled(person.answer(self._own(ask_id), answers))

    def reject(self, ask_id: str, reason: str | None = None, *, person: Client) -> Ask:
        """Declines to answer. `person` holds a responder's token."""
        return self._settled(person.dismiss(self._own(ask_id), reason))

    def _own(self, ask_id: str) -> str:
        if ask_id not in self.waiting:
            raise ValueError(f"this conversation is not waiting for {ask_id!r}")
        return ask_id

    def _settled(self, ask: Ask) -> Ask:
        return self._tell(self._client.wait(ask, 0))

    def _tell(self, ask: Ask) -> Ask:
        if not ask.pending:
            # Under the lock, so that `answer` in one thread and `run` in another tell it once.
            with self._state:
                if ask.id in self.waiting:
                    self._conversation.send_message(_report(ask), sender=_SENDER + ask.id)
        return ask


def _guarded(
    on_event: ConversationCallbackType, state: ConversationState
) -> ConversationCallbackType:
    def guard(event: Event) -> None:
        on_event(event)
        # Every action of a turn is announced before the first one runs.
        if isinstance(event, ActionEvent):
            _hold_back(state)

    return guard


def _hold_back(state: ConversationState) -> None:
    """If the latest turn asks a question, blocks its other actions, which may depend on it."""
    events = state.active_branch()
    recent = takewhile(lambda event: not isinstance(event, MessageEvent), reversed(events))
    actions = [event for event in recent if isinstance(event, ActionEvent)]
    turn = [action for action in actions if action.llm_response_id == actions[0].llm_response_id]
    if any(action.tool_name == AskUserTool.name for action in turn):
        for action in ConversationState.get_unmatched_actions(events):
            if action.tool_name != AskUserTool.name:
                state.block_action(action.id, _HELD_BACK)


def _report(ask: Ask) -> str:
    """The agent's own wording comes back quoted, so that it cannot pass for a person's."""
    facts: dict[str, object] = {"id": ask.id, "status": ask.status}
    if ask.answered:
        lead = "Your ask was answered. A note may be a condition."
        if not ask.can_grant:
            lead += " It grants no permission, since it may not be a person's."
        if ask.chose_no_option:
            lead += (
                " Where `selected` is empty, no option was chosen: read what the person wrote,"
                " and do not take it as choosing or approving one."
            )
        facts |= {k: ask.raw[k] for k in ("answers", "answered_by", "dissent") if ask.raw.get(k)}
    else:
        lead = "Nobody answered your ask. This is not an approval, and a default is only policy."
        facts["questions"] = [question["question"] for question in ask.raw["questions"]]
        if ask.status == "expired" and ask.reason:
            lead += " The reason is the bridge's, not a person's."
        facts |= {key: ask.raw[key] for key in ("reason", "defaults") if ask.raw[key]}
    if said := [{"name": c.name, "text": c.text} for c in ask.comments if c.author == "person"]:
        lead += " `comments` is what people said beside it, and approves nothing."
        facts["comments"] = said
    return f"{lead}\n{json.dumps(facts, ensure_ascii=False)}"


class AskUserOption(BaseModel):
    """One choice."""

    label: str = Field(description="A few words.")
    description: str = Field(default="", description="What choosing it means.")
    recommended: bool = False


class AskUserQuestion(BaseModel):
    """One question."""

    question: str
    header: str = Field(default="", description="A short title.")
    options: list[AskUserOption] = Field(default=[], description="Leave out for free text.")
    multi_select: bool = False
    allow_other: bool = Field(default=True, description="Whether free text is accepted too.")


class AskUserAction(Action):
    """The model's call."""

    questions: list[AskUserQuestion]


class AskUserObservation(Observation):
    """Says that the ask is posted, or why it is not. It never holds an answer."""

    ask_id: str | None = None


class _Executor(ToolExecutor[AskUserAction, AskUserObservation]):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __call__(
        self, action: AskUserAction, conversation: LocalConversation | None = None
    ) -> AskUserObservation:
        if conversation is None or conversation not in _clients:
            text = "Nobody was asked: the program must wrap this conversation in `Asks`."
            return AskUserObservation.from_text(text, is_error=True)
        state = conversation.state
        questions = [cast(Question, q.model_dump(exclude_defaults=True)) for q in action.questions]
        # A crash before the observation is saved runs this action again, from the same events.
        turn = [event.id for event in state.active_branch() if isinstance(event, ActionEvent)][-1:]
        key = key_of("openhands", str(state.id), turn, questions)
        settings: Settings = {"kind": "permission", "context": str(state.id), "source": "OpenHands"}
        settings |= self._settings
        try:
            ask = _clients[conversation].submit(questions, key=key, **settings)
        except AskbridgeError as error:
            return AskUserObservation.from_text(f"The ask failed: {error}", is_error=True)
        # Not `pause()`: it takes a lock that the run loop holds while tools run in other threads.
        state.execution_status = ConversationExecutionStatus.PAUSED
        text = f"Asked as #{ask.code}. Nobody has answered yet; the outcome comes as a message."
        return AskUserObservation.from_text(text, ask_id=ask.id)


class AskUserTool(ToolDefinition[AskUserAction, AskUserObservation]):
    """Give it to an agent as `Tool(name=AskUserTool.name, params=settings)`."""

    @classmethod
    def create(cls, conv_state: ConversationState | None = None, **params: Any) -> Sequence[Self]:
        """`params` are the `Settings` of every ask."""
        settings = cast(Settings, params)
        build_request([], (), settings)  # A misspelt setting fails now, not at the first ask.
        tool = cls(
            description=_DESCRIPTION,
            action_type=AskUserAction,
            observation_type=AskUserObservation,
            executor=_Executor(settings),
            annotations=ToolAnnotations(title="Ask the user", destructiveHint=False),
        )
        return [tool]


register_tool(AskUserTool.name, AskUserTool)
