"""The sync and async clients. Their logic is in `_operations`."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence

import httpx
from typing_extensions import Self, Unpack

from ._address import Address
from ._approval import ToolCall, Verdict, approve
from ._ask import Ask, Comment
from ._exchange import Reply, Steps, T
from ._file import File
from ._notification import Notification
from ._operations import Operations
from ._request import (
    Asked,
    Attachments,
    NotificationSettings,
    Options,
    Routing,
    Settings,
    build_request,
)

Answers = Sequence[Mapping[str, object]]

# Each waiting ask holds a connection, so a bounded pool would starve the next one.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=20)


class Client:
    """A client of one bridge, which threads may share.

    `url` and `token` default to ASKBRIDGE_URL and ASKBRIDGE_TOKEN, then to the local bridge.
    A request is retried for `patience` seconds; a wait, once begun, outlasts any outage.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience: float = 60
    ) -> None:
        address = Address.find(url, token)
        self._operations = Operations(address, patience)
        self._http = httpx.Client(trust_env=address.may_use_proxy, limits=_LIMITS)

    def ask(
        self,
        question: Asked,
        options: Options = (),
        *,
        key: str | None = None,
        wait_seconds: float | None = None,
        **settings: Unpack[Settings],
    ) -> Ask:
        """Does `submit`, then `wait`."""
        request = build_request(question, options, settings)
        return self._run(self._operations.ask(request, key, wait_seconds))

    def submit(
        self,
        question: Asked,
        options: Options = (),
        *,
        key: str | None = None,
        **settings: Unpack[Settings],
    ) -> Ask:
        """Returns once the ask is stored. The same `key` and request give the same ask."""
        request = build_request(question, options, settings)
        return self._run(self._operations.submit(request, key))

    def wait(
        self, ask: Ask | str, wait_seconds: float | None = None, *, comments_seen: int | None = None
    ) -> Ask:
        """Waits for the outcome and collects it.

        Returns the ask pending after `wait_seconds`, or once it has over `comments_seen` comments.
        """
        return self._run(self._operations.wait(ask, wait_seconds, comments_seen))

    def get(self, ask: Ask | str) -> Ask:
        """The ask as it stands. Collects nothing."""
        return self._run(self._operations.get(ask))

    def cancel(self, ask: Ask | str) -> Ask:
        """Withdraws the ask. If it had already settled, returns that outcome."""
        return self._run(self._operations.act_if_open(ask, "cancel"))

    def comments(self, ask: Ask | str, seen: int = 0) -> Iterator[Comment]:
        """Gives each comment by a person as it comes, after the first `seen`, until the outcome."""
        ask = self.get(ask)
        while True:
            ask = self._run(self._operations.watch(ask, comments_seen=seen))
            for comment in ask.comments[seen:]:
                if comment.author == "person":
                    yield comment
            if not ask.pending:
                return
            seen = len(ask.comments)

    def comment(
        self, ask: Ask | str, text: str, attachments: Attachments = (), *, key: str | None = None
    ) -> Ask:
        """Says something under the ask's cards, before or after its outcome."""
        return self._run(self._operations.comment(ask, text, attachments, key))

    def deliver(self, ask: Ask | str) -> Ask:
        """Ends the ask's delay, so that its cards are posted now."""
        return self._run(self._operations.act_if_open(ask, "deliver"))

    def answer(self, ask: Ask | str, answers: Answers) -> Ask:
        """With a person's token: gives an answer for each question, as the HTTP API takes it."""
        return self._run(self._operations.act(ask, "answer", {"answers": answers}))

    def dismiss(self, ask: Ask | str, reason: str | None = None) -> Ask:
        """With a person's token: declines to answer."""
        return self._run(self._operations.act(ask, "dismiss", {"reason": reason}))

    def undo(self, ask: Ask | str) -> Ask:
        """With a person's token: takes back their answer or dismissal, while it is held."""
        return self._run(self._operations.act(ask, "undo", {}))

    def assign(self, ask: Ask | str, to: Sequence[str]) -> Ask:
        """With a person's token: hands the ask over to these responders."""
        return self._run(self._operations.assign(ask, to))

    def upload(self, name: str, content: bytes) -> str:
        """Stores a file for an hour, and returns the id to list in `attachments`."""
        return self._run(self._operations.upload(name, content))

    def download(self, file: File) -> bytes:
        """The content of an answer's or a comment's file, checked against its hash."""
        return self._run(self._operations.download(file))

    def notify(
        self, text: str, *, key: str | None = None, **settings: Unpack[NotificationSettings]
    ) -> Notification:
        """Tells people something that needs no answer. Returns once it is stored."""
        return self._run(self._operations.notify(text, key, settings))

    def notification(self, notification: Notification | str) -> Notification:
        """The notification as it stands."""
        return self._run(self._operations.notification(notification))

    def approve(
        self, calls: Sequence[ToolCall], *, conversation: str, **routing: Unpack[Routing]
    ) -> list[Verdict]:
        """Asks people about a model's tool calls, and waits for a verdict on each."""
        return self._run(approve(self._operations, calls, conversation, routing))

    def close(self) -> None:
        """Closes the connections. Open asks stay open."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        reply: Reply = None
        while True:
            try:
                step, reply = steps.send(reply), None
            except StopIteration as done:
                result: T = done.value
                return result
            if not isinstance(step, httpx.Request):
                time.sleep(step)
                continue
            try:
                reply = self._http.send(step)
            except httpx.RequestError as error:
                reply = error


class AsyncClient:
    """As `Client`, for asyncio. Cancelling a task stops its wait and leaves the ask open."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, patience: float = 60
    ) -> None:
        address = Address.find(url, token)
        self._operations = Operations(address, patience)
        self._http = httpx.AsyncClient(trust_env=address.may_use_proxy, limits=_LIMITS)

    async def ask(
        self,
        question: Asked,
        options: Options = (),
        *,
        key: str | None = None,
        wait_seconds: float | None = None,
        **settings: Unpack[Settings],
    ) -> Ask:
        """Does `submit`, then `wait`."""
        request = build_request(question, options, settings)
        return await self._run(self._operations.ask(request, key, wait_seconds))

    async def submit(
        self,
        question: Asked,
        options: Options = (),
        *,
        key: str | None = None,
        **settings: Unpack[Settings],
    ) -> Ask:
        """Returns once the ask is stored. The same `key` and request give the same ask."""
        request = build_request(question, options, settings)
        return await self._run(self._operations.submit(request, key))

    async def wait(
        self, ask: Ask | str, wait_seconds: float | None = None, *, comments_seen: int | None = None
    ) -> Ask:
        """Waits for the outcome and collects it.

        Returns the ask pending after `wait_seconds`, or once it has over `comments_seen` comments.
        """
        return await self._run(self._operations.wait(ask, wait_seconds, comments_seen))

    async def get(self, ask: Ask | str) -> Ask:
        """The ask as it stands. Collects nothing."""
        return await self._run(self._operations.get(ask))

    async def cancel(self, ask: Ask | str) -> Ask:
        """Withdraws the ask. If it had already settled, returns that outcome."""
        return await self._run(self._operations.act_if_open(ask, "cancel"))

    async def comments(self, ask: Ask | str, seen: int = 0) -> AsyncIterator[Comment]:
        """Gives each comment by a person as it comes, after the first `seen`, until the outcome."""
        ask = await self.get(ask)
        while True:
            ask = await self._run(self._operations.watch(ask, comments_seen=seen))
            for comment in ask.comments[seen:]:
                if comment.author == "person":
                    yield comment
            if not ask.pending:
                return
            seen = len(ask.comments)

    async def comment(
        self, ask: Ask | str, text: str, attachments: Attachments = (), *, key: str | None = None
    ) -> Ask:
        """Says something under the ask's cards, before or after its outcome."""
        return await self._run(self._operations.comment(ask, text, attachments, key))

    async def deliver(self, ask: Ask | str) -> Ask:
        """Ends the ask's delay, so that its cards are posted now."""
        return await self._run(self._operations.act_if_open(ask, "deliver"))

    async def answer(self, ask: Ask | str, answers: Answers) -> Ask:
        """With a person's token: gives an answer for each question, as the HTTP API takes it."""
        return await self._run(self._operations.act(ask, "answer", {"answers": answers}))

    async def dismiss(self, ask: Ask | str, reason: str | None = None) -> Ask:
        """With a person's token: declines to answer."""
        return await self._run(self._operations.act(ask, "dismiss", {"reason": reason}))

    async def undo(self, ask: Ask | str) -> Ask:
        """With a person's token: takes back their answer or dismissal, while it is held."""
        return await self._run(self._operations.act(ask, "undo", {}))

    async def assign(self, ask: Ask | str, to: Sequence[str]) -> Ask:
        """With a person's token: hands the ask over to these responders."""
        return await self._run(self._operations.assign(ask, to))

    async def upload(self, name: str, content: bytes) -> str:
        """Stores a file for an hour, and returns the id to list in `attachments`."""
        return await self._run(self._operations.upload(name, content))

    async def download(self, file: File) -> bytes:
        """The content of an answer's or a comment's file, checked against its hash."""
        return await self._run(self._operations.download(file))

    async def notify(
        self, text: str, *, key: str | None = None, **settings: Unpack[NotificationSettings]
    ) -> Notification:
        """Tells people something that needs no answer. Returns once it is stored."""
        return await self._run(self._operations.notify(text, key, settings))

    async def notification(self, notification: Notification | str) -> Notification:
        """The notification as it stands."""
        return await self._run(self._operations.notification(notification))

    async def approve(
        self, calls: Sequence[ToolCall], *, conversation: str, **routing: Unpack[Routing]
    ) -> list[Verdict]:
        """Asks people about a model's tool calls, and waits for a verdict on each."""
        return await self._run(approve(self._operations, calls, conversation, routing))

    async def aclose(self) -> None:
        """Closes the connections. Open asks stay open."""
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, steps: Steps[T]) -> T:
        reply: Reply = None
        while True:
            try:
                step, reply = steps.send(reply), None
            except StopIteration as done:
                result: T = done.value
                return result
            if not isinstance(step, httpx.Request):
                await asyncio.sleep(step)
                continue
            try:
                reply = await self._http.send(step)
            except httpx.RequestError as error:
                reply = error
