"""Replays a recording of the Slack stand-in through judges that this project did not write.

Usage: judge_slack.py RECORDING SPECS_DIR

Slack's method reference judges arguments, slack_sdk judges Block Kit, and Slack's
manifest schema judges config/slack-manifest.json.
"""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jsonschema.validators import validator_for
from slack_sdk.errors import SlackObjectFormationError
from slack_sdk.models.basic_objects import JsonObject
from slack_sdk.models.blocks import Block, BlockElement, RichTextElementParts
from slack_sdk.models.views import View
from slack_sdk.socket_mode.request import SocketModeRequest
from slack_sdk.socket_mode.response import SocketModeResponse

Json = dict[str, Any]

MANIFEST = Path(__file__).resolve().parents[4] / "config" / "slack-manifest.json"

# The copy of the reference lacks these methods, so only our own reading judges them.
UNLISTED: Json = {
    "conversations.open": {"args": {"users": {"required": True}}},
    "files.info": {"args": {"file": {"required": True}}},
    "usergroups.users.list": {"args": {"usergroup": {"required": True}}},
}
EXPECTED = (
    "acknowledgement",
    "chat.postMessage",
    "chat.update",
    "files.completeUploadExternal",
    "files.info",
    "usergroups.users.list",
)


def judge_request(methods: Json, method: str, body: Json) -> Iterator[str]:
    if method == "acknowledgement":
        yield from judge_acknowledgement(methods, body)
        return
    if method not in methods:
        yield "unknown method"
        return
    arguments = methods[method]["args"]
    for name in sorted(body.keys() - arguments.keys()):
        yield f"unknown argument {name}"
    for name, argument in arguments.items():
        if argument["required"] and name not in body:
            yield f"missing argument {name}"
        is_flag = argument.get("type") == "boolean"
        if is_flag and body.get(name, True) not in (True, False, "true", "false"):
            yield f"{name} is not a boolean"
    view = body.get("view")
    blocks = (view or body).get("blocks", [])
    try:
        for block in json.loads(blocks) if isinstance(blocks, str) else blocks:
            yield from judge_block(block)
        if view is not None:
            View(**view).to_dict()
    except (SlackObjectFormationError, TypeError) as error:
        yield str(error)


def judge_acknowledgement(methods: Json, frame: Json) -> Iterator[str]:
    """slack_sdk judges the frame and a reply's blocks. It has no model of a form's errors."""
    try:
        payload = SocketModeResponse(**frame).to_dict()["payload"]
    except (KeyError, TypeError, ValueError) as error:
        yield f"slack_sdk does not take this for a response: {error}"
        return
    if "response_action" in payload:
        errors = payload.get("errors", {}).values()
        has_texts = errors and all(isinstance(text, str) and text for text in errors)
        if payload["response_action"] != "errors" or not has_texts:
            yield "a form's response holds no errors"
    elif payload.pop("response_type", None) == "ephemeral":
        body = payload | {"channel": "C1", "user": "U1"}
        yield from judge_request(methods, "chat.postEphemeral", body)
    else:
        yield "a command's reply is not private"


def judge_block(block: Json) -> Iterator[str]:
    parsed = Block.parse(block)
    if parsed is None:
        yield f"unknown block {block.get('type')}"
        return
    parsed.to_dict()
    if block["type"] == "rich_text":
        yield from judge_rich_text(block)


def judge_rich_text(block: Json) -> Iterator[str]:
    """slack_sdk does not look inside rich text, so each element is built by its class."""
    for part in block["elements"]:
        if BlockElement.parse(part) is None:
            yield f"unknown rich text part {part.get('type')}"
        for element in part["elements"]:
            fields = {key: value for key, value in element.items() if key != "type"}
            model = rich_text_models().get(element["type"])
            if model is None:
                yield f"unknown rich text element {element['type']}"
                continue
            model(**fields).to_dict()
            RichTextElementParts.TextStyle(**fields.get("style", {}))


def rich_text_models() -> dict[str, Callable[..., JsonObject]]:
    parts = vars(RichTextElementParts).values()
    return {part.type: part for part in parts if hasattr(part, "type")}


def judge_envelope(frame: Json) -> Iterator[str]:
    if SocketModeRequest.from_dict(frame) is None:
        yield "slack_sdk does not take this for an envelope"


def judge_manifest(schema: Json, manifest: Json) -> Iterator[str]:
    for error in validator_for(schema)(schema).iter_errors(manifest):
        yield f"{error.json_path}: {error.message}"


def bad_requests() -> dict[str, tuple[str, Json]]:
    def plain(length: int) -> Json:
        return {"type": "plain_text", "text": "a" * length}

    def post(block: Json) -> tuple[str, Json]:
        return "chat.postMessage", {"channel": "C1", "blocks": [block]}

    def buttons(count: int, length: int) -> tuple[str, Json]:
        button = {"type": "button", "text": plain(length)}
        elements = [button | {"action_id": str(number)} for number in range(count)]
        return post({"type": "actions", "elements": elements})

    def rich(element: Json) -> tuple[str, Json]:
        part = {"type": "rich_text_section", "elements": [element]}
        return post({"type": "rich_text", "elements": [part]})

    def share(block: Json) -> tuple[str, Json]:
        body = {"files": [{"id": "F1"}], "blocks": json.dumps([block])}
        return "files.completeUploadExternal", body

    def respond(payload: Json) -> tuple[str, Json]:
        return "acknowledgement", {"envelope_id": "1", "payload": payload}

    long_reply = {"blocks": [{"type": "section", "text": plain(3001)}]}
    section = {"type": "section", "text": plain(1)}
    view = {"type": "modal", "title": plain(25), "blocks": [section]}
    return {
        "an unknown method": ("chat.shout", {}),
        "an edit without ts": ("chat.update", {"channel": "C1"}),
        "an unknown argument": ("chat.postMessage", {"channel": "C1", "loud": True}),
        "a long section": post({"type": "section", "text": plain(3001)}),
        "a long caption": share({"type": "section", "text": plain(3001)}),
        "a group without an id": rich({"type": "usergroup"}),
        "a long label": buttons(1, 76),
        "26 buttons": buttons(26, 1),
        "a date without a format": rich({"type": "date", "timestamp": 1}),
        "an unknown style": rich({"type": "text", "text": "a", "style": {"x": True}}),
        "a response to no envelope": ("acknowledgement", {"payload": {}}),
        "a refusal without errors": respond({"response_action": "errors"}),
        "a public reply": respond({"response_type": "in_channel", "text": "a"}),
        "a long reply": respond(long_reply | {"response_type": "ephemeral"}),
        "a long title": ("views.open", {"trigger_id": "1", "view": view}),
    }


def prove_judges(methods: Json, schema: Json, manifest: Json) -> Iterator[str]:
    verdicts = {
        name: judge_request(methods, *request)
        for name, request in bad_requests().items()
    }
    verdicts["an envelope without a payload"] = judge_envelope({"envelope_id": "1"})
    nameless: Json = manifest | {"display_information": {}}
    verdicts["a manifest without a name"] = judge_manifest(schema, nameless)
    print(f"slack: {len(verdicts)} bad samples, each of which must be refused")
    for name, refusals in verdicts.items():
        if not list(refusals):
            yield f"the judges accepted {name}"


def judge_recording(methods: Json, recording: Json) -> Iterator[str]:
    # A download is no method of the API.
    requests = [sent for sent in recording["requests"] if sent["method"] != "download"]
    counts = Counter(request["method"] for request in requests)
    for method, count in sorted(counts.items()):
        note = " (not in the reference)" if method in UNLISTED else ""
        print(f"slack: {count} x {method}{note}")
    for method in EXPECTED:
        if not counts[method]:
            yield f"the recording holds no {method}"
    for number, request in enumerate(requests):
        for refusal in judge_request(methods, request["method"], request["body"]):
            yield f"request {number}, {request['method']}: {refusal}"

    envelopes = [
        frame
        for frame in recording["emitted"]
        if isinstance(frame, dict)
        and frame.get("type") in ("events_api", "interactive", "slash_commands")
    ]
    print(f"slack: {len(envelopes)} envelopes from the stand-in")
    for envelope in envelopes:
        yield from judge_envelope(envelope)


def load(path: Path) -> Json:
    loaded: Json = json.loads(path.read_text(encoding="utf-8"))
    return loaded


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        return 2
    specs = Path(sys.argv[2]) / "slack"
    methods = UNLISTED | load(specs / "methods.json")
    schema, manifest = load(specs / "manifest.schema.json"), load(MANIFEST)
    refusals = [
        *prove_judges(methods, schema, manifest),
        *judge_recording(methods, load(Path(sys.argv[1]))),
        *judge_manifest(schema, manifest),
    ]
    print(f"slack: {MANIFEST.name} against the manifest schema")
    for refusal in refusals:
        print(f"slack: REFUSED: {refusal}", file=sys.stderr)
    return 1 if refusals else 0


if __name__ == "__main__":
    sys.exit(main())
