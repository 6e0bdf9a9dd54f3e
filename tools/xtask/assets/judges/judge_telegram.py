"""Checks a recording of the Telegram stand-in against sources that we did not write.

Usage: judge_telegram.py RECORDING SPECS_DIR

Requests and updates are checked against the Bot API's names, types and required
fields in SPECS_DIR/telegram/api.json, and against aiogram's models. Neither source
knows Telegram's limits on length.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import aiogram
from aiogram.types import InlineKeyboardMarkup, Update
from pydantic import BaseModel, ValidationError

Json = dict[str, Any]

PRIMITIVES: dict[str, tuple[type, ...]] = {
    "Boolean": (bool,),
    "Float": (int, float),
    "Integer": (int,),
    "String": (str,),
}

REQUIRED_METHODS = (
    "deleteMessage",
    "editMessageText",
    "getChatMember",
    "getFile",
    "sendDocument",
    "sendMessage",
    "sendPhoto",
    "setMyCommands",
)

POST: Json = {"chat_id": 1, "text": "a"}
BAD_REQUESTS: list[tuple[str, Json]] = [
    ("sendMessage", {"chat_id": 1}),
    ("sendMessage", POST | {"entities": [{"type": "bold", "offset": 0}]}),
    ("sendMessage", POST | {"reply_markup": {"inline_keyboard": [[{"url": "a"}]]}}),
    ("editMessageText", POST | {"message_id": "first"}),
    ("sendDocument", {"chat_id": 1, "caption": "a"}),
    ("sendPhoto", {"chat_id": 1, "caption": "a"}),
    ("deleteMessage", {"chat_id": 1}),
    ("setMyCommands", {"commands": [{"command": "help"}]}),
    ("getFile", {"file_path": "a"}),
    ("sendHologram", POST),
]
BAD_UPDATES: list[Json] = [
    {"update_id": 1, "message": {"message_id": 1, "date": 1}},
    {"update_id": 1, "callback_query": {"id": "1", "data": "a"}},
]


class Spec:
    """The Bot API's methods and types."""

    def __init__(self, path: Path) -> None:
        self.api: Json = json.loads(path.read_text(encoding="utf-8"))

    def request_faults(self, method: str, body: Json) -> Iterator[str]:
        if method in self.api["methods"]:
            yield from self.field_faults(method, self.api["methods"][method], body)
        else:
            yield f"{method}: no such method"

    def field_faults(self, where: str, shape: Json, value: Json) -> Iterator[str]:
        fields = {field["name"]: field for field in shape.get("fields", [])}
        for name in value.keys() - fields.keys():
            yield f"{where}.{name}: no such field"
        for name, field in fields.items():
            if name in value:
                yield from self.faults(f"{where}.{name}", field["types"], value[name])
            elif field["required"]:
                yield f"{where}.{name}: missing"

    def faults(self, where: str, types: list[str], value: object) -> list[str]:
        """The faults of `value` as whichever of `types` it comes closest to."""
        each = (list(self.type_faults(where, name, value)) for name in types)
        return min(each, key=len)

    def type_faults(self, where: str, name: str, value: object) -> Iterator[str]:
        if name.startswith("Array of ") and isinstance(value, list):
            for index, item in enumerate(value):
                item_type = name.removeprefix("Array of ")
                yield from self.type_faults(f"{where}[{index}]", item_type, item)
        elif name in self.api["types"] and isinstance(value, dict):
            shape = self.api["types"][name]
            if "subtypes" in shape:
                yield from self.faults(where, shape["subtypes"], value)
            else:
                yield from self.field_faults(where, shape, value)
        elif type(value) not in PRIMITIVES.get(name, ()):
            yield f"{where}: is no {name}"


def model_faults(model: type[BaseModel], value: Json) -> Iterator[str]:
    try:
        model.model_validate(value)
    except ValidationError as error:
        for fault in error.errors():
            where = ".".join(map(str, (model.__name__, *fault["loc"])))
            yield f"aiogram {where}: {fault['msg']}"


def judge_request(spec: Spec, method: str, body: Json) -> list[list[str]]:
    """The faults that each of the two judges finds."""
    model = getattr(aiogram.methods, method[:1].upper() + method[1:], None)
    by_model = list(model_faults(model, body)) if model else [f"aiogram: no {method}"]
    # Within a request, aiogram takes a broken keyboard for another kind of markup.
    if "inline_keyboard" in body.get("reply_markup", {}):
        by_model += model_faults(InlineKeyboardMarkup, body["reply_markup"])
    return [list(spec.request_faults(method, body)), by_model]


def judge_update(spec: Spec, update: Json) -> list[list[str]]:
    by_spec = spec.faults("Update", ["Update"], update)
    return [by_spec, list(model_faults(Update, update))]


def can_fail(spec: Spec) -> bool:
    """Whether both judges refuse every bad sample, and accept a good one."""
    bad = [judge_request(spec, method, body) for method, body in BAD_REQUESTS]
    bad += [judge_update(spec, update) for update in BAD_UPDATES]
    return all(map(all, bad)) and not any(judge_request(spec, "sendMessage", POST))


def main(recording_path: Path, specs: Path) -> int:
    spec = Spec(specs / "telegram" / "api.json")
    print(f"judges: {spec.api['version']}, aiogram {aiogram.__version__}")
    if not can_fail(spec):
        print("FAILED: a judge cannot tell good samples from bad ones")
        return 1
    print(f"both refused {len(BAD_REQUESTS) + len(BAD_UPDATES)} bad samples")

    recording = json.loads(recording_path.read_text(encoding="utf-8"))
    # A download is no method of the API.
    requests = [sent for sent in recording["requests"] if sent["method"] != "download"]
    updates = recording["emitted"]
    verdicts = [judge_request(spec, sent["method"], sent["body"]) for sent in requests]
    verdicts += [judge_update(spec, update) for update in updates]
    faults = {fault for verdict in verdicts for judge in verdict for fault in judge}

    counts = Counter(sent["method"] for sent in requests)
    for method in REQUIRED_METHODS:
        if not counts[method]:
            faults.add(f"the recording holds no {method}")
    checked = [f"{count} {method}" for method, count in sorted(counts.items())]
    print("checked", ", ".join([*checked, f"{len(updates)} updates"]))
    for fault in sorted(faults):
        print(f"FAILED: {fault}")
    return 1 if faults else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
