"""The bridge on this machine, found by the rules of the command line."""

from __future__ import annotations

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import httpx

from ._errors import SetupError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

NOT_RUNNING = "the local bridge is not running; run `askbridge serve`, or set ASKBRIDGE_URL"


def find_local(token: str | None) -> tuple[httpx.URL | Path, str]:
    """Its URL or else its data folder, and the token to show it."""
    config = _config_file()
    server = {} if config is None else _server_table(config)
    if config is not None and "data_dir" in server:
        named = _setting(server["data_dir"])
        data_dir = Path.home() / named[2:] if named.startswith("~/") else config.parent / named
    else:
        data_dir = _folder("XDG_DATA_HOME", ".local/share")
    if token is not None:
        # It may run as another user, whose data folder is closed to this one.
        listen = None if announced(data_dir) else _listen_url(server)
        return listen or data_dir, token
    if config is not None and "local_agent" not in server:
        raise SetupError(f"set ASKBRIDGE_TOKEN, or `local_agent` under [server] in {config}")
    try:
        return data_dir, (data_dir / "agent.token").read_text("ascii", "replace").strip()
    except FileNotFoundError:
        raise SetupError(NOT_RUNNING) from None
    except OSError as error:
        raise SetupError(f"{error}; set ASKBRIDGE_URL and ASKBRIDGE_TOKEN") from None


def announced(data_dir: Path) -> str | None:
    """The file counts only while a bridge holds its lock: anything may take a dead one's port."""
    try:
        import fcntl  # Unix only, as the local bridge is.

        with (data_dir / "bridge.json").open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return str(json.load(file)["url"])
    except (ImportError, OSError, ValueError):
        pass  # A starting bridge has not written it yet.
    return None


def parse_url(url: str, mend: str) -> httpx.URL:
    """A bridge's URL. `mend` is the error for anything else."""
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        raise SetupError(mend) from None
    extras = parsed.userinfo or parsed.query or parsed.fragment
    if parsed.scheme not in ("http", "https") or not parsed.host or extras:
        raise SetupError(mend)
    if parsed.port is not None and not 0 < parsed.port < 65536:
        raise SetupError(mend)
    return parsed


def variable(name: str) -> str | None:
    """An environment variable, unless it is blank."""
    return os.environ.get(name, "").strip() or None


def _listen_url(server: dict[str, Any]) -> httpx.URL | None:
    """None if the bridge picks its own port."""
    usual = variable("ASKBRIDGE_LISTEN") or "127.0.0.1:7466"
    host, _, port = _setting(server.get("listen", usual)).lower().rpartition(":")
    host = {"localhost": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    mend = "`listen` under [server] must be an IP address and port; run `askbridge check`"
    return None if port == "0" else parse_url(f"http://{host}:{port}", mend)


def _config_file() -> Path | None:
    if named := variable("ASKBRIDGE_CONFIG"):
        return Path(named).absolute()
    default = _folder("XDG_CONFIG_HOME", ".config") / "config.toml"
    return default if os.path.exists(default) else None


def _server_table(config: Path) -> dict[str, Any]:
    try:
        saved = config.read_bytes()
        # The bridge reads UTF-8 and UTF-16, with or without a byte-order mark.
        root = tomllib.loads(saved.decode(json.detect_encoding(saved)))
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot read {config}: {error}; run `askbridge check`") from None
    server = _lowered(root).get("server", {})
    if not isinstance(server, dict):
        raise SetupError(f"`server` in {config} must be a table; run `askbridge check`")
    return _lowered(server)


def _lowered(table: dict[str, Any]) -> dict[str, Any]:
    """The bridge reads keys in any letter case."""
    return {key.lower(): value for key, value in table.items()}


def _setting(value: object) -> str:
    return re.sub(r"\$\$\{|\$\{(\w+)\}", _substitute, str(value)).strip()


def _substitute(match: re.Match[str]) -> str:
    name = match[1]
    if name is None:
        return "${"
    if name not in os.environ:
        raise SetupError(f"[server] needs the environment variable {name}")
    return os.environ[name]


def _folder(name: str, fallback: str) -> Path:
    named = Path(os.environ.get(name, ""))
    return (named if named.is_absolute() else Path.home() / fallback) / "askbridge"
