"""The sync and async clients. Their logic is in `_steps`."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Mapping, Sequence

import httpx
from typing_extensions import Self, Unpack

from ._address import Address
from ._approval import ToolCall, Verdict, approve
from ._ask import Ask
from ._request import Asked, Options, Routing, Settings, build_request
from ._steps import Operations, Reply, Steps, T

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

    def wait(self, ask: Ask | str, wait_seconds: float | None = None) -> Ask:
        """Waits for the outcome and collects it. After `wait_seconds`, returns it pending."""
        return self._run(self._operations.wait(ask, wait_seconds))

    def get(self, ask: Ask | str) -> Ask:
        """The ask as it stands. Collects nothing."""
        return self._run(self._operations.get(ask))

    def cancel(self, ask: Ask | str) -> Ask:
        """Withdraws the ask. If it had already settled, returns that outcome."""
        return self._run(self._operations.cancel(ask))

    def answer(self, ask: Ask | str, answers: Answers) -> Ask:
        """With a person's token: gives `{id, selected, text, notes}` for each question."""
        return self._run(self._operations.act(ask, "answer", {"answers": answers}))

    def dismiss(self, ask: Ask | str, reason: str | None = None) -> Ask:
        """With a person's token: declines to answer."""
        return self._run(self._operations.act(ask, "dismiss", {"reason": reason}))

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

    async def wait(self, ask: Ask | str, wait_seconds: float | None = None) -> Ask:
        """Waits for the outcome and collects it. After `wait_seconds`, returns it pending."""
        return await self._run(self._operations.wait(ask, wait_seconds))

    async def get(self, ask: Ask | str) -> Ask:
        """The ask as it stands. Collects nothing."""
        return await self._run(self._operations.get(ask))

    async def cancel(self, ask: Ask | str) -> Ask:
        """Withdraws the ask. If it had already settled, returns that outcome."""
        return await self._run(self._operations.cancel(ask))

    async def answer(self, ask: Ask | str, answers: Answers) -> Ask:
        """With a person's token: gives `{id, selected, text, notes}` for each question."""
        return await self._run(self._operations.act(ask, "answer", {"answers": answers}))

    async def dismiss(self, ask: Ask | str, reason: str | None = None) -> Ask:
        """With a person's token: declines to answer."""
        return await self._run(self._operations.act(ask, "dismiss", {"reason": reason}))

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
