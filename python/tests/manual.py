"""The examples in docs/python.md and docs/frameworks.md."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples() -> list[tuple[str, str]]:
    """Each example, with the heading above it."""
    return [
        (section.partition("\n")[0], code)
        for page in ("python.md", "frameworks.md")
        for section in re.split(r"^##+ ", (DOCS / page).read_text(), flags=re.M)
        for code in re.findall(r"^```python\n(.*?)^```", section, re.M | re.S)
    ]


def example(heading: str) -> str:
    (code,) = (code for above, code in examples() if above == heading)
    return code
