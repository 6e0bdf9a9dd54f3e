"""Finding the bridge: from arguments, the environment, or the local data folder."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from ._errors import SetupError, Unreachable
from ._local import NOT_RUNNING, announced, find_local, parse_url, variable


@dataclass(frozen=True)
class Address:
    """A token, and the bridge's URL or else its data folder."""

    place: httpx.URL | Path
    token: str = field(repr=False)

    @classmethod
    def find(cls, url: str | None, token: str | None) -> Address:
        """Fills in what the caller left out."""
        url = variable("ASKBRIDGE_URL") if url is None else url
        token = variable("ASKBRIDGE_TOKEN") if token is None else token.strip()
        place: httpx.URL | Path
        if url is None:
            place, token = find_local(token)
        elif token is None:
            raise SetupError("a URL needs a token: pass `token`, or set ASKBRIDGE_TOKEN")
        else:
            place = parse_url(url, "`url` or ASKBRIDGE_URL must look like http://127.0.0.1:7466")
        if not re.fullmatch("[!-~]+", token):
            raise SetupError("the token is empty, or holds a space or a non-ASCII character")
        return cls(place, token)

    def url(self) -> str:
        """Looked up for each request, since a restarted local bridge may have another port."""
        found = announced(self.place) if isinstance(self.place, Path) else str(self.place)
        if found is None:
            raise Unreachable(NOT_RUNNING)
        return found.rstrip("/")

    @property
    def may_use_proxy(self) -> bool:
        """A proxy cannot reach this machine, and must not see the token in a plain request."""
        if isinstance(self.place, Path) or self.place.scheme != "https":
            return False
        try:
            return not ipaddress.ip_address(self.place.host).is_loopback
        except ValueError:
            return self.place.host != "localhost"
