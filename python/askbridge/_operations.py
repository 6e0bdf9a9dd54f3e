"""The client's operations, with no network in them."""

import hashlib
import logging
import math
import re
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import httpx

from ._address import Address
from ._ask import Ask
from ._errors import AskbridgeError, Problem, SetupError, Unreachable
from ._exchange import FIRST_PAUSE, Call, Steps, T, deadline, left, persist, send
from ._file import File
from ._notification import Notification
from ._request import Attachments, NotificationSettings, check_keys, to_json

_log = logging.getLogger("askbridge")

_LONG_POLL = 25.0  # Under the idle limit of common proxies.
_COLLECT_PATIENCE = 5.0


@dataclass(frozen=True)
class Operations:
    """What a client can do at one bridge."""

    address: Address
    patience: float

    def ask(
        self, request: Mapping[str, Any], key: str | None, wait_seconds: float | None
    ) -> Steps[Ask]:
        if request.get("allow_comments"):
            raise TypeError("`ask` reads no comments; use `submit`, `comments` and then `wait`")
        until = deadline(wait_seconds)
        ask = yield from self.submit(request, key)
        return (yield from self._collect((yield from self.watch(ask, until))))

    def submit(self, request: object, key: str | None) -> Steps[Ask]:
        return self._create("/v1/asks", request, key, _read_ask)

    def get(self, ask: Ask | str) -> Steps[Ask]:
        return self._persist(Call("GET", _path(ask), _read_ask))

    def wait(
        self, ask: Ask | str, wait_seconds: float | None, comments_seen: int | None
    ) -> Steps[Ask]:
        until = deadline(wait_seconds)
        known = ask if isinstance(ask, Ask) else (yield from self.get(ask))
        return (yield from self._collect((yield from self.watch(known, until, comments_seen))))

    def watch(
        self, ask: Ask, until: float = math.inf, comments_seen: int | None = None
    ) -> Steps[Ask]:
        """Waits for the outcome or for a further comment, and collects nothing."""

        def has_news(ask: Ask) -> bool:
            return not ask.pending or (
                comments_seen is not None and len(ask.comments) > comments_seen
            )

        query = {} if comments_seen is None else {"comments": str(comments_seen)}
        while not has_news(ask):
            wait = min(_LONG_POLL, left(until))
            try:
                poll = Call("GET", _path(ask), _read_ask, query=query, wait=wait)
                ask = yield from send(self.address, poll)
            except Unreachable as error:
                _log.warning("still waiting for %s: %s", ask.id, error)
                try:
                    ask = yield from self._persist(Call("GET", _path(ask), _read_ask), left(until))
                except Unreachable:
                    return ask
            if has_news(ask) or not left(until):
                return ask
            # A stopping bridge, or a proxy, may end every long poll at once.
            yield min(FIRST_PAUSE, left(until))
        return ask

    def act(
        self, ask: Ask | str, verb: str, body: Mapping[str, object], patience: float | None = None
    ) -> Steps[Ask]:
        call = Call("POST", f"{_path(ask)}/{verb}", _read_ask, to_json(body))
        return self._persist(call, patience)

    def act_if_open(self, ask: Ask | str, verb: str) -> Steps[Ask]:
        """As `act`, but an ask that has already settled is returned as it is."""
        try:
            return (yield from self.act(ask, verb, {}))
        except Problem as problem:
            if problem.code != "already_settled":
                raise
            return Ask.from_json(problem.raw["ask"])

    def assign(self, ask: Ask | str, to: Sequence[str]) -> Steps[Ask]:
        if isinstance(to, str):
            raise TypeError("`to` must be a list of people, not one string")
        return self.act(ask, "assign", {"to": list(to)})

    def comment(
        self, ask: Ask | str, text: str, attachments: Attachments, key: str | None
    ) -> Steps[Ask]:
        body = {"text": text, "attachments": attachments}
        return self._create(f"{_path(ask)}/comments", body, key, _read_ask)

    def upload(self, name: str, content: bytes) -> Steps[str]:
        def read(response: httpx.Response) -> str:
            return str(response.json()["id"])

        call = Call("POST", "/v1/attachments", read, content, is_file=True, query={"name": name})
        return self._persist(call)

    def download(self, file: File) -> Steps[bytes]:
        # The token goes with the request, so a file from elsewhere must not choose its address.
        if not re.fullmatch(r"/v1/asks/[\w-]+/files/\w+", file.url, re.ASCII):
            raise ValueError(f"{file.url!r} is not the path of an ask's file")
        content = yield from self._persist(Call("GET", file.url, lambda reply: reply.content))
        if hashlib.sha256(content).hexdigest() != file.sha256:
            raise SetupError(f"what came is not {file.name!r}; check the bridge's URL")
        return content

    def notify(
        self, text: str, key: str | None, settings: NotificationSettings
    ) -> Steps[Notification]:
        check_keys(settings, NotificationSettings)
        body = {"text": text, **settings}
        return self._create("/v1/notifications", body, key, _read_notification)

    def notification(self, notification: Notification | str) -> Steps[Notification]:
        name = notification.id if isinstance(notification, Notification) else notification
        path = f"/v1/notifications/{_checked(name, 'a notification')}"
        return self._persist(Call("GET", path, _read_notification))

    def _collect(self, ask: Ask) -> Steps[Ask]:
        if ask.pending or ask.raw["collected_at"] is not None:
            return ask
        try:
            return (yield from self.act(ask, "collect", {}, min(self.patience, _COLLECT_PATIENCE)))
        except AskbridgeError as error:
            # The outcome is in hand, and must not be lost for want of a mark on its card.
            _log.info("%s was not marked as collected: %s", ask.id, error)
            return ask

    def _create(
        self, path: str, body: object, key: str | None, read: Callable[[httpx.Response], T]
    ) -> Steps[T]:
        """Posts something that a retry must not store twice."""
        key = str(uuid.uuid4()) if key is None else key
        if not re.fullmatch("[!-~]([ -~]{0,253}[!-~])?", key):
            raise ValueError("`key` must be 1 to 255 ASCII characters, with no space at either end")
        try:
            return (yield from self._persist(Call("POST", path, read, to_json(body), key=key)))
        except Unreachable as error:
            error.key = key
            raise

    def _persist(self, call: Call[T], patience: float | None = None) -> Steps[T]:
        return persist(self.address, call, self.patience if patience is None else patience)


def _read_ask(response: httpx.Response) -> Ask:
    return Ask.from_json(response.json())


def _read_notification(response: httpx.Response) -> Notification:
    return Notification.from_json(response.json())


def _path(ask: Ask | str) -> str:
    return f"/v1/asks/{_checked(ask.id if isinstance(ask, Ask) else ask, 'an ask')}"


def _checked(name: str, what: str) -> str:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise ValueError(f"{name!r} is not the id of {what}")
    return name
