"""Replays a recording of the Discord stand-in through outside judges.

Usage: judge_discord.py RECORDING SPECS_DIR

SPECS_DIR holds Discord's openapi.json, itself or under discord/. Its schemas judge the
shape of each request and of each message that the stand-in sent. simcord judges what
the schemas miss: lengths, rows and repeated ids.
"""

import asyncio
import json
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import discord
import simcord
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from simcord.backend import Backend
from simcord.backend.errors import BackendError
from simcord.http.router import dispatch

POST = "POST /channels/{channel_id}/messages"
EDIT = "PATCH /channels/{channel_id}/messages/{message_id}"
READ = "GET /channels/{channel_id}/messages/{message_id}"
RESPOND = "POST /interactions/{interaction_id}/{interaction_token}/callback"
EDIT_CHANNEL = "PATCH /channels/{channel_id}"
OPEN_DIRECT = "POST /users/@me/channels"
MEMBER = "GET /guilds/{guild_id}/members/{user_id}"
ADD_COMMAND = "POST /applications/{application_id}/commands"
COMPONENT_PRESS = 3


@dataclass
class Request:
    method: str
    body: Any


class Spec:
    """Discord's OpenAPI description."""

    def __init__(self, folder: Path) -> None:
        nested = folder / "discord" / "openapi.json"
        path = nested if nested.exists() else folder / "openapi.json"
        self.document = json.loads(path.read_text(encoding="utf-8"))

    def route(self, method: str) -> str | None:
        """The verb and path template that match `method`, literal paths first."""
        verb, path = method.split(" ", 1)
        for template in sorted(self.document["paths"], key=lambda t: t.count("{")):
            matches = re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
            if matches and verb.lower() in self.document["paths"][template]:
                return f"{verb} {template}"
        return None

    def judge(self, request: Request) -> str | None:
        route = self.route(request.method)
        if route is None:
            return "no such route"
        verb, template = route.split(" ")
        operation = self.document["paths"][template][verb.lower()]
        if verb == "GET":
            known = {parameter["name"] for parameter in operation.get("parameters", [])}
            unknown = set(request.body) - known
            return f"unknown parameters {sorted(unknown)}" if unknown else None
        has_file = bool(request.body.get("attachments"))
        kind = "multipart/form-data" if has_file else "application/json"
        content = operation["requestBody"]["content"][kind]
        return self.check(content["schema"], request.body)

    def judge_message(self, message: Any) -> str | None:
        if "message_snapshots" in message:
            # The schema lacks the reference type of a forward, which the docs give.
            message = {k: v for k, v in message.items() if k != "message_reference"}
        return self.check({"$ref": "#/components/schemas/MessageResponse"}, message)

    def check(self, schema: dict[str, Any], value: Any) -> str | None:
        validator = Draft202012Validator(
            {**schema, "components": self.document["components"]}
        )
        error = best_match(validator.iter_errors(value))
        return None if error is None else f"{error.json_path}: {error.message[:200]}"


class Simulator:
    """Runs each request against a channel, message or interaction of simcord's own."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.user = backend.make_user("ana").id
        self.guild = backend.create_guild("ops", owner_id=backend.bot_user.id).id
        backend.add_member(self.guild, self.user)
        self.channel = backend.create_channel(self.guild, "asks").id

    def judge(self, route: str | None, body: Any) -> str | None:
        try:
            self.run(route, body)
        except BackendError as error:
            return str(error)[:200]
        return None

    def run(self, route: str | None, body: Any) -> None:
        backend = self.backend
        messages = f"/channels/{self.channel}/messages"
        if route == POST:
            # simcord keeps no nonces, and has not seen the message that is quoted.
            left_out = ("nonce", "enforce_nonce", "message_reference")
            body = {key: value for key, value in body.items() if key not in left_out}
            dispatch(backend, "POST", messages, json=body)
        elif route == EDIT:
            card = dispatch(backend, "POST", messages, json={"content": "card"})
            dispatch(backend, "PATCH", f"{messages}/{card['id']}", json=body)
        elif route == RESPOND:
            card = dispatch(backend, "POST", messages, json={"content": "card"})
            press = backend.new_interaction(
                COMPONENT_PRESS, self.channel, self.user, self.guild
            )
            press.source_message_id = int(card["id"])
            path = f"/interactions/{press.id}/{press.token}/callback"
            dispatch(backend, "POST", path, json=body)
        elif route == EDIT_CHANNEL:
            thread = backend.create_thread(self.channel, "card", backend.bot_user.id)
            dispatch(backend, "PATCH", f"/channels/{thread.id}", json=body)
        elif route == OPEN_DIRECT:
            body = {**body, "recipient_id": str(self.user)}
            dispatch(backend, "POST", "/users/@me/channels", json=body)


def row(*custom_ids: str, label: str = "a") -> dict[str, Any]:
    button = {"type": 2, "style": 2, "label": label}
    return {"type": 1, "components": [{**button, "custom_id": i} for i in custom_ids]}


def missed_mistakes(spec: Spec, simulator: Simulator) -> list[str]:
    """Shows that each judge can refuse, and that it does not refuse everything."""

    def card(*rows: dict[str, Any]) -> dict[str, Any]:
        return {"content": "card", "components": list(rows)}

    def by_spec(body: Any) -> str | None:
        return spec.judge(Request("POST /channels/1/messages", body))

    def form(title: str, label: str) -> dict[str, Any]:
        text_input = {"type": 4, "style": 2, "custom_id": "a"}
        labels = [{"type": 18, "label": label, "component": text_input}]
        modal = {"custom_id": "a", "title": title, "components": labels}
        return {"type": 9, "data": modal}

    refusals = {
        "a label of 81": by_spec(card(row("a", label="a" * 81))),
        "a nonce of 26": by_spec({**card(), "nonce": "a" * 26}),
        "a file with no id": by_spec({"attachments": [{"filename": "a"}]}),
        "an unknown route": spec.judge(Request("POST /cards", {})),
        "a message with only an id": spec.judge_message({"id": "1"}),
        "2,001 characters": simulator.judge(POST, {"content": "a" * 2001}),
        "six rows": simulator.judge(POST, card(*map(row, "abcdef"))),
        "a repeated id": simulator.judge(EDIT, card(row("a", "a"))),
        "a title of 46": simulator.judge(RESPOND, form("a" * 46, "a")),
        "a form's label of 46": spec.judge(
            Request("POST /interactions/1/TOKEN/callback", form("a", "a" * 46))
        ),
        "a command's name of 33": spec.judge(
            Request("POST /applications/1/commands", {"name": "a" * 33})
        ),
    }
    missed = [f"no judge refused {what}" for what, why in refusals.items() if not why]
    good = card(row("a", "b"))
    if why := by_spec(good) or simulator.judge(POST, good):
        missed.append(f"a judge refused a good card: {why}")
    print(f"bad input refused: {sum(map(bool, refusals.values()))} of {len(refusals)}")
    return missed


def replay(recording: Any, spec: Spec, simulator: Simulator) -> list[str]:
    problems: list[str] = []
    checked: Counter[str | None] = Counter()
    for index, entry in enumerate(recording["requests"]):
        request = Request(entry["method"], entry["body"])
        if request.method.startswith(("GET /socket", "download")):
            continue
        route = spec.route(request.method)
        checked[route] += 1
        checked["a file"] += bool(request.body.get("attachments"))
        if why := spec.judge(request) or simulator.judge(route, request.body):
            problems.append(f"request {index}, {request.method}: {why}")

    for index, event in enumerate(recording["emitted"]):
        is_message = event["t"].startswith("MESSAGE_")
        message = event["d"] if is_message else event["d"].get("message")
        if message is None:
            # A slash command comes from no message.
            continue
        checked[f"the message in {event['t']}"] += 1
        if why := spec.judge_message(message):
            problems.append(f"event {index}, {event['t']}: {why}")

    for what, count in checked.items():
        print(f"checked {count} of {what}")
    expected = (POST, EDIT, READ, MEMBER, ADD_COMMAND, "a file")
    problems += [f"the recording lacks {r}" for r in expected if not checked[r]]
    return problems


async def main(recording_file: Path, specs: Path) -> int:
    recording = json.loads(recording_file.read_text(encoding="utf-8"))
    spec = Spec(specs)
    async with simcord.run(discord.Client(intents=discord.Intents.none())) as env:
        simulator = Simulator(env.backend)
        problems = missed_mistakes(spec, simulator) + replay(recording, spec, simulator)
    for problem in problems:
        print(f"FAILED: {problem}")
    return 1 if problems else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(asyncio.run(main(Path(sys.argv[1]), Path(sys.argv[2]))))
