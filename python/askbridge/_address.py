"""Finding the bridge: from arguments, the environment, or the local data folder."""

from __future__ import annotations

import ipaddress
import json
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx

from ._errors import SetupError, Unreachable

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_NOT_RUNNING = "the local bridge is not running; run `askbridge serve`, or set ASKBRIDGE_URL"


@dataclass(frozen=True)
class Address:
    """A token, and the bridge's URL or else its data folder."""

    place: httpx.URL | Path
    token: str = field(repr=False)

    @classmethod
    def find(cls, url: str | None, token: str | None) -> Address:
        """Fills in what the caller left out."""
        url = _variable("ASKBRIDGE_URL") if url is None else url
        token = _variable("ASKBRIDGE_TOKEN") if token is None else token.strip()
        place: httpx.URL | Path
        if url is None:
            place, token = _local(token)
        elif token is None:
            raise SetupError("a URL needs a token: pass `token`, or set ASKBRIDGE_TOKEN")
        else:
            place = _parse(url, "`url` or ASKBRIDGE_URL must look like http://127.0.0.1:7466")
        if not re.fullmatch("[!-~]+", token):
            raise SetupError("the token is empty, or holds a space or a non-ASCII character")
        return cls(place, token)

    def url(self) -> str:
        """Looked up for each request, since a restarted local bridge may have another port."""
        found = _announced(self.place) if isinstance(self.place, Path) else str(self.place)
        if found is None:
            raise Unreachable(_NOT_RUNNING)
        return found.rstrip("/")

    @property
    def is_loopback(self) -> bool:
        """Whether the bridge is on this machine, so that no proxy may see its token."""
        if isinstance(self.place, Path) or self.place.host == "localhost":
            return True
        try:
            return ipaddress.ip_address(self.place.host).is_loopback
        except ValueError:
            return False


def _parse(url: str, mend: str) -> httpx.URL:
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


def _announced(data_dir: Path) -> str | None:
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


def _local(token: str | None) -> tuple[httpx.URL | Path, str]:
    config = _config_file()
    server = {} if config is None else _server_table(config)
    if config is not None and "data_dir" in server:
        named = _setting(server["data_dir"])
        data_dir = Path.home() / named[2:] if named.startswith("~/") else config.parent / named
    else:
        data_dir = _folder("XDG_DATA_HOME", ".local/share")
    if token is not None:
        # It may run as another user, whose data folder is closed to this one.
        listen = None if _announced(data_dir) else _listen_url(server)
        return listen or data_dir, token
    if config is not None and "local_agent" not in server:
        raise SetupError(f"set ASKBRIDGE_TOKEN, or `local_agent` under [server] in {config}")
    try:
        return data_dir, (data_dir / "agent.token").read_text("ascii", "replace").strip()
    except FileNotFoundError:
        raise SetupError(_NOT_RUNNING) from None
    except OSError as error:
        raise SetupError(f"{error}; set ASKBRIDGE_URL and ASKBRIDGE_TOKEN") from None


def _listen_url(server: dict[str, Any]) -> httpx.URL | None:
    """None if the bridge picks its own port."""
    host, _, port = _setting(server.get("listen", "127.0.0.1:7466")).rpartition(":")
    host = {"localhost": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    mend = "`listen` under [server] must be an IP address and port; run `askbridge check`"
    return None if port == "0" else _parse(f"http://{host}:{port}", mend)


def _config_file() -> Path | None:
    if named := _variable("ASKBRIDGE_CONFIG"):
        return Path(named).absolute()
    default = _folder("XDG_CONFIG_HOME", ".config") / "config.toml"
    return default if os.path.exists(default) else None


def _server_table(config: Path) -> dict[str, Any]:
    try:
        saved = config.read_bytes()
        # The bridge reads UTF-8 and UTF-16, with or without a byte-order mark.
        server = tomllib.loads(saved.decode(json.detect_encoding(saved))).get("server", {})
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot read {config}: {error}; run `askbridge check`") from None
    if not isinstance(server, dict):
        raise SetupError(f"`server` in {config} must be a table; run `askbridge check`")
    return server


def _setting(value: object) -> str:
    return re.sub(r"\$\$\{|\$\{(\w+)\}", _substitute, str(value)).strip()


def _substitute(match: re.Match[str]) -> str:
    name = match[1]
    if name is None:
        return "${"
    if name not in os.environ:
        raise SetupError(f"[server] needs the environment variable {name}")
    return os.environ[name]


def _folder(variable: str, fallback: str) -> Path:
    named = Path(os.environ.get(variable, ""))
    return (named if named.is_absolute() else Path.home() / fallback) / "askbridge"


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None
