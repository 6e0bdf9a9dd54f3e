"""Each test has a scratch home, and may have its own bridge."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from rig import AGENT_TOKEN, ANA_TOKEN, Blocking, Bridge, Gateway, Proxy

from askbridge import Client

# Left alone, these packages fetch a price list, export traces, or read a user's settings.
for name in list(os.environ):
    prefixes = ("ASKBRIDGE_", "LANGCHAIN_", "LANGSMITH_", "LMNR_", "OPENAI_", "OTEL_", "XDG_")
    if name != "ASKBRIDGE_BINARY" and (
        name.startswith(prefixes) or name.upper().endswith("_PROXY")
    ):
        del os.environ[name]
os.environ |= {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENHANDS_SUPPRESS_BANNER": "1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}


def stay_on_loopback(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise OSError(f"the tests stay on loopback, not {arguments[0]!r}")


sys.addaudithook(stay_on_loopback)


@pytest.fixture(autouse=True)
def home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def gateway() -> Iterator[Gateway]:
    with Gateway() as gateway:
        yield gateway


@pytest.fixture
def bridge(home: Path, gateway: Gateway) -> Iterator[Bridge]:
    with Bridge(home, gateway) as bridge:
        yield bridge


@pytest.fixture
def proxy(bridge: Bridge) -> Iterator[Proxy]:
    with Proxy(bridge) as proxy:
        yield proxy


@pytest.fixture
def client(proxy: Proxy) -> Iterator[Client]:
    with Client(proxy.url, AGENT_TOKEN) as client:
        yield client


@pytest.fixture
def ana(bridge: Bridge) -> Iterator[Client]:
    with Client(token=ANA_TOKEN) as client:
        yield client


@pytest.fixture(params=[Client, Blocking], ids=["sync", "async"])
def kind(request: pytest.FixtureRequest) -> type:
    return request.param


@pytest.fixture
def agent(kind: type, proxy: Proxy) -> Iterator[Client]:
    client = kind(proxy.url, AGENT_TOKEN)
    yield client
    client.close()
