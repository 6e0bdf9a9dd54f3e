"""Finding the successful tool results in the common shapes of transcript."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ToolResult:
    """A JSON object that a tool returned without failing."""

    tool: str
    call_id: str
    value: Mapping[str, Any]


def tool_results(transcript: Iterable[object]) -> Iterator[ToolResult]:
    """Reads the transcript's structure only, so no text inside it can pose as a result."""
    calls: dict[str, str] = {}
    for part in (part for entry in transcript for part in _parts(entry)):
        match part:
            case {"type": "tool_use" | "tool_call", "id": str(call), "name": str(name)} | {
                "type": "function",
                "id": str(call),
                "function": {"name": str(name)},
            }:
                calls[call] = name
                continue
            case {"type": "function_call", "call_id": str(call), "name": str(name)}:
                namespace = part.get("namespace")
                calls[call] = f"{namespace}__{name}" if namespace else name
                continue
            case (
                {"type": "tool_result", "tool_use_id": str(call), "content": content}
                | {"type": "function_call_output", "call_id": str(call), "output": content}
                | {"role": "tool", "tool_call_id": str(call), "content": content}
                | {"type": "tool", "tool_call_id": str(call), "content": content}
                | {"role": "toolResult", "toolCallId": str(call), "details": content}
            ):
                tool = calls.pop(call, part.get("toolName", part.get("name")))
                value = _object(content)
                if isinstance(tool, str) and value is not None and not _failed(part):
                    yield ToolResult(tool, call, value)


def _parts(entry: object) -> Iterator[Mapping[str, Any]]:
    # LangChain's messages are pydantic models.
    message = entry.model_dump() if hasattr(entry, "model_dump") else entry
    match message:
        case {"message": Mapping() as inner} | {"payload": Mapping() as inner}:
            message = inner
    if not isinstance(message, Mapping):
        return
    yield message
    # Only the model makes calls, and it never gives results.
    role = "assistant" if message.get("type") == "ai" else message.get("role")
    kinds = ("tool_use", "tool_call", "function") if role == "assistant" else ("tool_result",)
    if role in ("assistant", "user"):
        for blocks in (message.get("content"), message.get("tool_calls")):
            if isinstance(blocks, list):
                yield from (b for b in blocks if isinstance(b, Mapping) and b.get("type") in kinds)


def _object(content: object) -> Mapping[str, Any] | None:
    match content:
        case [{"type": "text" | "input_text", "text": str(text)}] | str(text):
            try:
                content = json.loads(text)
            except (ValueError, RecursionError):
                return None
    if not isinstance(content, Mapping) or content.get("isError"):
        return None
    value = content.get("structuredContent", content)
    return value if isinstance(value, Mapping) else None


def _failed(part: Mapping[str, Any]) -> bool:
    flagged = part.get("is_error") or part.get("isError")
    return bool(flagged) or part.get("status") not in (None, "success", "completed")
