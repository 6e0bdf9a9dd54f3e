"""What an agent asks. The bridge validates it, so that its rules live in one place."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any, Literal

from typing_extensions import Required, TypedDict


class Option(TypedDict, total=False):
    """One choice. A plain string is a label."""

    label: Required[str]
    description: str
    preview: str
    recommended: bool
    allow_note: bool


class Question(TypedDict, total=False):
    """One question. With no options, it takes free text."""

    question: Required[str]
    id: str
    header: str
    options: Sequence[str | Option]
    multi_select: bool
    allow_other: bool
    proposal: str
    type: Literal["number", "integer", "date"]
    min: float | date | str
    max: float | date | str


class Attachment(TypedDict, total=False):
    """A small file, as `text` or `base64`. A plain string is the id of an upload."""

    name: Required[str]
    text: str
    base64: str


Attachments = Sequence[str | Attachment]


class Routing(TypedDict, total=False):
    """The fields of a request that say who is asked, and for how long."""

    binding: str
    source: str
    timeout_seconds: int
    metadata: Mapping[str, Any]
    quorum: int
    to: Sequence[str]
    undo_seconds: int
    delay_seconds: int


class Settings(Routing, total=False):
    """The fields of a request beside its questions."""

    kind: Literal["question", "permission", "follow_up"]
    details: str
    context: str
    supersede: bool
    on_timeout: Literal["no_answer", "recommended"]
    attachments: Attachments
    allow_comments: bool
    allow_files: bool


class NotificationSettings(TypedDict, total=False):
    """The fields of a notification beside its text."""

    details: str
    binding: str
    context: str
    source: str
    attachments: Attachments
    silent: bool


Asked = str | Question | Sequence[Question]
Options = Sequence[str | Option]


def build_request(question: Asked, options: Options, settings: Settings) -> dict[str, Any]:
    """The body of `POST /v1/asks`."""
    check_keys(settings, Settings)
    if isinstance(options, str):
        raise TypeError("`options` must be a list of labels, not one string")
    if isinstance(question, str):
        return {"questions": [{"question": question, "options": list(options)}], **settings}
    if options:
        raise TypeError("`options` goes with a question's text; put them inside each question")
    questions = [question] if isinstance(question, Mapping) else list(question)
    return {"questions": questions, **settings}


def check_keys(settings: Mapping[str, object], shape: type) -> None:
    """The bridge only warns of most unknown keys, and a program seldom reads its warnings."""
    if unknown := sorted(settings.keys() - shape.__annotations__.keys()):
        raise TypeError(f"unknown setting {unknown[0]!r}; use {', '.join(shape.__annotations__)}")


def to_json(body: object) -> bytes:
    """A request's body. A `date` becomes YYYY-MM-DD."""
    return json.dumps(body, allow_nan=False, default=_date_as_text).encode()


def _date_as_text(value: object) -> str:
    if not isinstance(value, date):
        raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")
    return value.isoformat()


def key_of(*parts: object) -> str:
    """An idempotency key that depends on `parts` alone."""
    text = json.dumps(parts, sort_keys=True, default=_date_as_text)
    return hashlib.sha256(text.encode()).hexdigest()
