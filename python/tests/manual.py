"""The examples in docs/python.md."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[2] / "docs/python.md"


def examples() -> list[tuple[str, str]]:
    """Each example, with the heading above it."""
    return [
        (section.partition("\n")[0], code)
        for section in re.split(r"^##+ ", PAGE.read_text(), flags=re.M)
        for code in re.findall(r"^```python\n(.*?)^```", section, re.M | re.S)
    ]


def example(heading: str) -> str:
    (code,) = (code for above, code in examples() if above == heading)
    return code
