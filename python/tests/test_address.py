"""Finding the bridge, as the command line does."""

import json
from pathlib import Path

import pytest
from rig import AGENT_TOKEN, PATIENCE, Bridge, Proxy, background

from askbridge import Client, SetupError, Unreachable
from askbridge._address import Address


def test_the_environment_names_the_bridge(proxy: Proxy, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("ASKBRIDGE_URL", f"{proxy.url}/")
    monkeypatch.setenv("ASKBRIDGE_TOKEN", f"{AGENT_TOKEN}\n")
    assert Client().submit("Where?").pending
    assert proxy.seen == ["POST /v1/asks"]


def test_a_local_bridge_is_followed_to_its_next_port(bridge: Bridge) -> None:
    client = Client()
    ask = client.submit("Where?", ["Here", "There"])
    bridge.shown()
    waited = background(lambda: client.wait(ask))
    bridge.kill()
    bridge.start()
    bridge.reply("2")
    assert waited.result(PATIENCE).chose("There")


def test_no_configuration_means_the_default_data_folder(bridge: Bridge, home: Path) -> None:
    bridge.kill()
    # The bridge keeps its file until it has started, or it would take the default port.
    bridge.config.write_text(bridge.config.read_text().replace('data_dir = "data"', ""))
    bridge.data = home / ".local/share/askbridge"
    bridge.start()
    bridge.config.unlink()
    assert Client().submit("Where?").pending


def test_no_token_goes_to_whatever_took_a_dead_bridges_port(bridge: Bridge, proxy: Proxy) -> None:
    bridge.kill()
    (bridge.data / "bridge.json").write_text(json.dumps({"pid": 1, "url": proxy.url}))
    with pytest.raises(Unreachable, match="askbridge serve"):
        Client(patience=0).submit("Where?")
    assert proxy.seen == []


def test_loopback_bypasses_proxies(
    bridge: Bridge, proxy: Proxy, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert Client(bridge.url, AGENT_TOKEN, patience=0).submit("Where?").pending
    assert proxy.seen == []


@pytest.mark.parametrize(
    ("url", "is_proxied"),
    [
        ("https://bridge.example", True),
        ("https://192.0.2.1", True),
        ("http://bridge.example", False),
        ("http://192.0.2.1", False),
        ("https://localhost", False),
        ("https://[::1]", False),
    ],
)
def test_only_https_to_another_machine_may_use_a_proxy(url: str, is_proxied: bool) -> None:
    assert Address.find(url, AGENT_TOKEN).may_use_proxy == is_proxied


def test_no_proxy_sees_a_plain_request(proxy: Proxy, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("ALL_PROXY", proxy.url)
    # These tests refuse to look up any name, so only a proxy could receive this.
    with pytest.raises(Unreachable):
        Client("http://bridge.example", AGENT_TOKEN, patience=0).submit("Where?")
    assert proxy.seen == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_named_configuration(
    encoding: str, bridge: Bridge, home: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    text = '[server]\nlocal_agent = "deployer"\ndata_dir = "~/${FOLDER}/data"'
    (home / "other.toml").write_text(text, encoding)
    monkeypatch.setenv("ASKBRIDGE_CONFIG", "other.toml")
    with pytest.raises(SetupError, match="FOLDER"):
        Address.find(None, None)
    monkeypatch.setenv("FOLDER", ".config/askbridge")
    assert Address.find(None, None).url() == bridge.url


@pytest.mark.parametrize(
    ("setting", "url"),
    [
        ("", "http://127.0.0.1:7466"),
        ('listen = "0.0.0.0:81"', "http://127.0.0.1:81"),
        ('listen = "[::]:81"', "http://[::1]:81"),
        ('Listen = "LocalHost:81"', "http://127.0.0.1:81"),
    ],
)
def test_a_token_alone_falls_back_to_the_listen_address(
    setting: str, url: str, home: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (home / "other.toml").write_text(f"[server]\n{setting}")
    monkeypatch.setenv("ASKBRIDGE_CONFIG", "other.toml")
    address = Address.find(None, "secret")
    assert address.url() == url
    assert "secret" not in repr(address)


def test_the_listen_variable_stands_in_for_the_key(
    home: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("ASKBRIDGE_LISTEN", "0.0.0.0:81")
    assert Address.find(None, "secret").url() == "http://127.0.0.1:81"


def test_keys_are_read_in_any_letter_case(home: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (home / "other.toml").write_text('[Server]\nLocal_Agent = "deployer"\nDATA_DIR = "."')
    (home / "agent.token").write_text("secret")
    monkeypatch.setenv("ASKBRIDGE_CONFIG", "other.toml")
    assert Address.find(None, None).token == "secret"


@pytest.mark.parametrize(
    ("url", "token", "config", "words"),
    [
        (None, None, None, "not running"),
        (None, None, "[server]", "local_agent"),
        (None, None, "[server", "askbridge check"),
        (None, None, "server = 1", "must be a table"),
        (None, "t", "server.listen = 7466", "`listen`"),
        ("http://127.0.0.1:1", None, None, "needs a token"),
        ("http://127.0.0.1:1", "two words", None, "holds a space"),
        ("http://127.0.0.1:1", "", None, "is empty"),
        ("127.0.0.1:1", "t", None, "must look like"),
        ("http://127.0.0.1:99999", "t", None, "must look like"),
        ("http://user:word@127.0.0.1:1", "t", None, "must look like"),
    ],
)
def test_a_bad_set_up_says_the_mend(
    url: str | None, token: str | None, config: str | None, words: str, home: Path
) -> None:
    if config is not None:
        (home / ".config/askbridge").mkdir(parents=True)
        (home / ".config/askbridge/config.toml").write_text(config)
    with pytest.raises(SetupError, match=words):
        Client(url, token)
