"""An ask as the bridge reports it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, NoReturn

from ._errors import AskbridgeError
from ._file import File, files_in

Status = Literal[
    "pending",
    "answered",
    "defaulted",
    "expired",
    "dismissed",
    "cancelled",
    "superseded",
    "undeliverable",
]


@dataclass(frozen=True)
class Ask:
    """An ask at one moment. Its answers can be read only if people gave them."""

    id: str
    code: str
    status: Status
    raw: Mapping[str, Any] = field(repr=False, hash=False)
    """The bridge's whole JSON."""

    @classmethod
    def from_json(cls, raw: Mapping[str, Any]) -> Ask:
        """Reads an ask from the API, an event or a webhook."""
        return cls(raw["id"], raw["code"], raw["status"], raw)

    @property
    def pending(self) -> bool:
        """Whether it is still open."""
        return self.status == "pending"

    @property
    def answered(self) -> bool:
        """Whether permitted people answered it."""
        return self.status == "answered"

    @property
    def answers(self) -> dict[str, Answer]:
        """People's answers by question id. Raises `NoAnswer` for any other outcome."""
        if not self.answered:
            raise NoAnswer(self)
        return {answer["id"]: _answer(answer) for answer in self.raw["answers"]}

    @property
    def answer(self) -> Answer:
        """As `answers`, for an ask of one question."""
        if len(self.raw["questions"]) != 1:
            raise ValueError("this ask has several questions; read `answers`")
        (answer,) = self.answers.values()
        return answer

    @property
    def answered_by(self) -> tuple[Responder, ...]:
        """Who answered, if anyone did."""
        return tuple(map(_responder, self.raw["answered_by"]))

    @property
    def dissent(self) -> tuple[Vote, ...]:
        """Once a quorum has answered, the votes of those who chose another option."""
        votes = self.raw.get("dissent", ())
        return tuple(Vote(_responder(v), v["option"], v.get("notes")) for v in votes)

    @property
    def comments(self) -> tuple[Comment, ...]:
        """What people and the agent have said about it, oldest first."""
        return tuple(_comment(n, raw) for n, raw in enumerate(self.raw.get("comments", ()), 1))

    @property
    def assigned(self) -> tuple[str, ...]:
        """Those whom it has been handed over to."""
        return tuple(self.raw.get("assigned", ()))

    @property
    def reason(self) -> str | None:
        """A person's reason for dismissing it, or the bridge's own for letting it expire."""
        reason: str | None = self.raw["reason"]
        return reason

    @property
    def chose_no_option(self) -> bool:
        """Whether people wrote text in place of choosing one of a question's options."""
        pairs = zip(self.raw["questions"], self.raw["answers"], strict=False)
        return any(question["options"] and not answer["selected"] for question, answer in pairs)

    @property
    def defaults(self) -> dict[str, tuple[str, ...]]:
        """The labels that policy chose, by question id. Empty unless it is `defaulted`."""
        return {d["id"]: tuple(d["selected"]) for d in self.raw["defaults"]}

    @property
    def can_grant(self) -> bool:
        """Whether it was answered in a way that may grant a permission."""
        return self.answered and all(map(is_surely_a_person, self.raw["answered_by"]))

    def chose(self, label: str) -> bool:
        """Whether people chose exactly `label`, with no typed text, note or file.

        Raises `Untrusted` if that choice may not be a person's.
        """
        questions = self.raw["questions"]
        if len(questions) != 1:
            raise ValueError("this ask has several questions; read `answers`")
        if label not in (option["label"] for option in questions[0]["options"]):
            raise ValueError(f"{label!r} is not among this ask's options")
        if not self.answered:
            return False
        answer = self.answer
        is_plain = answer.text is None and answer.notes is None and not answer.attachments
        is_chosen = is_plain and answer.selected == (label,)
        if is_chosen and not self.can_grant:
            raise Untrusted(self)
        return is_chosen

    def __bool__(self) -> NoReturn:
        # `if client.ask("Deploy?"):` would otherwise deploy on "No" and on silence alike.
        raise TypeError("an ask is neither true nor false; use `chose(label)` or `answered`")


@dataclass(frozen=True)
class Answer:
    """What people said to one question. A note may be a condition."""

    question: str
    selected: tuple[str, ...]
    text: str | None
    notes: str | None
    value: int | float | date | None = None
    """The number or the date, if the question has a `type`."""
    edited: bool | None = None
    """Whether `text` differs from the question's `proposal`, if it has one."""
    attachments: tuple[File, ...] = ()


@dataclass(frozen=True)
class Comment:
    """Something said about an ask. It is no answer, and grants nothing."""

    number: int
    """Its place among the ask's comments, from 1."""
    author: Literal["person", "agent"]
    name: str
    person: str | None
    text: str
    attachments: tuple[File, ...]
    at: datetime


@dataclass(frozen=True)
class Responder:
    """Someone who answered, and how."""

    name: str
    person: str | None
    account: str | None
    via: str


@dataclass(frozen=True)
class Vote:
    """One person's choice, under a quorum."""

    by: Responder
    option: str
    notes: str | None


def is_surely_a_person(responder: Mapping[str, Any]) -> bool:
    """Any program of the bridge's OS user can answer as `local`, and a relay may be fooled."""
    return responder.get("via") != "local" and not responder.get("untrusted")


def _answer(raw: Mapping[str, Any]) -> Answer:
    value = raw.get("value")
    return Answer(
        raw["question"],
        tuple(raw["selected"]),
        raw["text"],
        raw["notes"],
        date.fromisoformat(value) if isinstance(value, str) else value,
        raw.get("edited"),
        files_in(raw),
    )


def _comment(number: int, raw: Mapping[str, Any]) -> Comment:
    # Python 3.10 does not read the `Z`.
    at = datetime.fromisoformat(raw["at"].replace("Z", "+00:00"))
    return Comment(number, raw["from"], raw["name"], raw["person"], raw["text"], files_in(raw), at)


def _responder(raw: Mapping[str, Any]) -> Responder:
    return Responder(raw["name"], raw["person"], raw["account"], raw["via"])


class NoAnswer(AskbridgeError):
    """Answers were read from an ask that nobody answered."""

    def __init__(self, ask: Ask) -> None:
        super().__init__(ask)
        self.ask = ask

    def __str__(self) -> str:
        return f"nobody answered #{self.ask.code}: it is {self.ask.status}"


class Untrusted(AskbridgeError):
    """An answer that may not be a person's was about to grant a permission."""

    def __init__(self, ask: Ask) -> None:
        super().__init__(ask)
        self.ask = ask

    def __str__(self) -> str:
        start = f"the answer to #{self.ask.code} grants no permission, since"
        if any(responder.via == "local" for responder in self.ask.answered_by):
            return (
                f"{start} any program on the bridge's machine could have given it; "
                "run `askbridge init`, so that people answer as themselves"
            )
        return (
            f"{start} it came through a relay that is not trusted to say who wrote it; answer in "
            "the inbox or another chat, or set `trusted = true` on that connection if its senders "
            "cannot be forged"
        )
