"""The real bridge, a stand-in for its relay gateway, and a proxy that can fail."""

import asyncio
import inspect
import json
import os
import subprocess
import threading
import time
import uuid
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeVar

import httpx
from typing_extensions import Self

from askbridge import AsyncClient

T = TypeVar("T")

PATIENCE = 90
AGENT_TOKEN = "agent-token-for-the-python-tests"
ANA_TOKEN = "person-token-for-the-python-tests"
BO_TOKEN = "second-token-for-the-python-tests"
RELAY_TOKEN = "relay-token-for-the-python-tests"
ANA = "+15550100"

CONFIG = f"""
[server]
listen = "127.0.0.1:0"
data_dir = "data"
local_agent = "deployer"

[connections.sms]
platform = "relay"
url = "GATEWAY"
secret = "whsec_{"A" * 44}"
token = "{RELAY_TOKEN}"
pace = false
trusted = true

[people.ana]
name = "Ana"
accounts = ["sms:{ANA}"]
token = "{ANA_TOKEN}"

[bindings.ops]
to = [{{ connection = "sms", chat = "{ANA}" }}]
responders = ["ana"]

[people.bo]
name = "Bo"
token = "{BO_TOKEN}"

[bindings.pair]
to = [{{ connection = "sms", chat = "{ANA}" }}]
responders = ["ana", "bo"]

[bindings.desk]
responders = ["ana"]

[agents.deployer]
token = "{AGENT_TOKEN}"
bindings = ["ops", "desk", "pair"]
"""

_http = httpx.Client(trust_env=False, timeout=PATIENCE)


def eventually(find: Callable[[], T]) -> T:
    give_up = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return found


def background(work: Callable[[], T]) -> Future[T]:
    """In a daemon thread, so that a failed test cannot hang the run."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Blocking:
    """Gives an `AsyncClient` the face of a `Client`, so that one test serves both."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        self._run = asyncio.new_event_loop().run_until_complete
        self._client = AsyncClient(*arguments, **settings)

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._client, "aclose" if name == "close" else name)
        finish = self._iterate if inspect.isasyncgenfunction(method) else self._run
        return lambda *args, **kwargs: finish(method(*args, **kwargs))

    def _iterate(self, items: AsyncIterator[T]) -> Iterator[T]:
        while (item := self._run(anext(items, None))) is not None:
            yield item


class Server:
    """An HTTP server on a free loopback port. `reply` gives None to drop the connection."""

    def reply(self, request: BaseHTTPRequestHandler, body: bytes) -> tuple[int, bytes] | None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        reply = self.reply

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if (replied := reply(self, body)) is not None:
                    self.send_response(replied[0])
                    self.send_header("Content-Length", str(len(replied[1])))
                    self.end_headers()
                    self.wfile.write(replied[1])

            do_POST = do_GET

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        background(lambda: self._server.serve_forever(0.02))
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class Gateway(Server):
    """Ana's phone. A message that is sent again has the same id, and shows once."""

    def __init__(self) -> None:
        self.messages: dict[str, str] = {}

    def reply(self, request: BaseHTTPRequestHandler, body: bytes) -> tuple[int, bytes]:
        data = json.loads(body)["data"]
        self.messages[data["message_id"]] = data["text"]
        return 200, b"{}"

    def showing(self, words: str) -> list[str]:
        return [text for text in list(self.messages.values()) if words in text]

    def cards(self) -> list[str]:
        return self.showing("To decline:")


class Bridge:
    """`askbridge serve` in a scratch home. It has another port after each start."""

    def __init__(self, home: Path, gateway: Gateway) -> None:
        self.config = home / ".config/askbridge/config.toml"
        self.config.parent.mkdir(parents=True)
        self.config.write_text(CONFIG.replace("GATEWAY", gateway.url))
        self.data = self.config.with_name("data")
        self.url: str | None = None
        self._home = home

    def start(self) -> None:
        command = [os.environ["ASKBRIDGE_BINARY"], "serve"]
        self._process = subprocess.Popen(command, env={"HOME": str(self._home)})
        self.url = eventually(self._announced)

    def _announced(self) -> str | None:
        assert self._process.poll() is None, "the bridge did not start"
        try:
            presence = json.loads((self.data / "bridge.json").read_text())
        except (OSError, ValueError):
            return None
        return presence["url"] if presence["pid"] == self._process.pid else None

    def kill(self) -> None:
        self.url = None
        self._process.kill()
        self._process.wait()

    def terminate(self) -> None:
        self._process.terminate()
        self._process.wait(PATIENCE)
        self.url = None

    def distrust_the_relay(self) -> None:
        self.kill()
        self.config.write_text(self.config.read_text().replace("trusted = true", ""))
        self.start()

    def asks(self) -> list[dict[str, Any]]:
        """Oldest first."""
        headers = {"Authorization": f"Bearer {AGENT_TOKEN}"}
        return _http.get(f"{self.url}/v1/asks?order=oldest", headers=headers).json()["asks"]

    def shown(self, question: str = "") -> dict[str, Any]:
        """The open ask with these words in its first question or its details, once its card is out."""

        def matches(ask: dict[str, Any]) -> bool:
            is_out = ask["status"] == "pending" and ask["deliveries"][0]["state"] == "sent"
            return is_out and question in f"{ask['questions'][0]['question']} {ask['details']}"

        return eventually(lambda: next(filter(matches, self.asks()), None))

    def reply(self, text: str, question: str = "") -> None:
        """Ana types a reply to that card."""
        text = f"#{self.shown(question)['code']} {text}"
        message = {"id": str(uuid.uuid4()), "chat": ANA, "from": ANA, "text": text, "direct": True}
        _http.post(
            f"{self.url}/v1/relay/sms/messages",
            headers={"Authorization": f"Bearer {RELAY_TOKEN}"},
            json={**message, "sent_at": time.time()},
        ).raise_for_status()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class Proxy(Server):
    """A fixed address in front of the bridge. It says 502 while the bridge is away."""

    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self.seen: list[str] = []
        self.refused = 0
        self.loses_reply: Callable[[str], bool] = lambda line: False

    def reply(self, request: BaseHTTPRequestHandler, body: bytes) -> tuple[int, bytes] | None:
        line = f"{request.command} {request.path}"
        self.seen.append(line)
        try:
            url = f"{self._bridge.url or ''}{request.path}"
            reply = _http.request(
                request.command, url, headers=request.headers.items(), content=body
            )
        except httpx.TransportError:
            self.refused += 1
            return 502, b"<h1>Bad Gateway</h1>"
        return None if self.loses_reply(line) else (reply.status_code, reply.content)

    def is_polled(self) -> bool:
        return any("?wait=" in line for line in self.seen)
