"""A file that came with an answer or a comment."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class File:
    """`Client.download` gives its content. Its sender chose its name."""

    name: str
    media_type: str
    size: int
    sha256: str
    url: str
    """A path on the bridge."""


def files_in(raw: Mapping[str, Any]) -> tuple[File, ...]:
    return tuple(
        File(file["name"], file["media_type"], file["size"], file["sha256"], file["url"])
        for file in raw.get("attachments", ())
    )
