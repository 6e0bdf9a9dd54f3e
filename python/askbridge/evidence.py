"""People's answers in an agent's transcript, as records that a reviewer or a guard can cite."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._ask import is_surely_a_person
from ._transcript import tool_results

__all__ = ["Record", "records", "user_answer_tools"]


@dataclass(frozen=True)
class Record:
    """One answered question. `text` is always one line."""

    key: str
    strength: Literal["selected", "typed"]
    text: str
    source: Literal["user"] = "user"


def records(transcript: Iterable[object], user_answer_tools: Collection[str] = ()) -> list[Record]:
    """The records in the results of the tools named, exactly, in `user_answer_tools`.

    A failed, cancelled, unanswered or malformed result gives nothing.
    """
    tools = _names(user_answer_tools)
    if isinstance(transcript, (str, bytes, Mapping)):
        raise TypeError("`transcript` must be a list of messages; parse JSON Lines first")
    found: dict[str, Record] = {}
    for result in tool_results(transcript):
        if result.tool in tools:
            for record in _read(result.call_id, result.value):
                found.setdefault(record.key, record)
    return list(found.values())


def user_answer_tools(settings: Mapping[str, Any]) -> frozenset[str]:
    """The `userAnswerTools` of an operator's settings. There are none by default."""
    return _names(settings.get("userAnswerTools", ()))


def _names(names: object) -> frozenset[str]:
    # `in` would match any part of a lone string.
    if isinstance(names, (list, tuple, set, frozenset)) and all(map(_is_text, names)):
        return frozenset(names)
    raise TypeError('userAnswerTools must be a list of tool names, such as ["ask_user"]')


def _read(call_id: str, result: Mapping[str, Any]) -> Iterator[Record]:
    if not _is_peoples_word(result):
        return
    # `get_answers` gives several outcomes at once.
    if isinstance(asks := result.get("asks"), list):
        for index, ask in enumerate(asks):
            if isinstance(ask, Mapping) and _is_peoples_word(ask):
                yield from _read_ask(f"{call_id}:{index}", ask)
    else:
        yield from _read_ask(call_id, result)


def _read_ask(call_id: str, result: Mapping[str, Any]) -> Iterator[Record]:
    answers = result.get("answers")
    if not isinstance(answers, list):
        return
    for index, answer in enumerate(answers):
        if isinstance(answer, Mapping) and (
            record := _record(_key(call_id, result, index), answer)
        ):
            yield record


def _is_peoples_word(result: Mapping[str, Any]) -> bool:
    if result.get("error") is not None:
        return False
    people = result.get("answered_by", [])
    return (
        result.get("cancelled", False) is False
        and result.get("status", "answered") == "answered"
        and isinstance(people, list)
        and all(isinstance(p, Mapping) and is_surely_a_person(p) for p in people)
    )


def _key(call_id: str, result: Mapping[str, Any], index: int) -> str:
    """The bridge's own key where the result reveals it, so that one answer is one record."""
    answers, given = result["answers"], result.get("records")
    if isinstance(given, list) and len(given) == len(answers):
        match given[index]:
            case {"key": str(key)}:
                return key
    match result.get("id"), answers[index].get("id"):
        case str(ask), str(question):
            return f"{ask}:{question}"
    return f"{call_id}:{index}"


def _record(key: str, answer: Mapping[str, Any]) -> Record | None:
    question, notes = answer.get("question"), answer.get("notes")
    selected = answer.get("selected") or []
    # The evidence route says `answer`, and an ask says `text`.
    typed = answer.get("text") if answer.get("answer") is None else answer["answer"]
    if not isinstance(selected, list) or not all(map(_is_text, [question, *selected])):
        return None
    # Leaving out a part that cannot be read might drop a condition.
    if not all(part is None or isinstance(part, str) for part in (typed, notes)):
        return None
    is_typed = _is_text(typed) and typed not in selected
    said = [*selected, typed] if is_typed else selected
    if not said:
        return None
    text = f"USER (dialog answer): {_quote(question)} -> {', '.join(map(_quote, said))}"
    if _is_text(notes):
        text += f" (note: {_quote(notes)})"
    return Record(key, "typed" if is_typed else "selected", text)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _quote(text: object) -> str:
    # JSON allows these raw, but they break a line or cannot be encoded.
    unsafe = "[\x85\u2028\u2029\ud800-\udfff]"
    return re.sub(unsafe, lambda m: f"\\u{ord(m[0]):04x}", json.dumps(text, ensure_ascii=False))
