"""Ask people from Python, through a self-hosted askbridge."""

from ._approval import ToolCall, Verdict
from ._ask import Answer, Ask, NoAnswer, Responder, Status, Untrusted, Vote
from ._client import AsyncClient, Client
from ._errors import AskbridgeError, Mistake, Problem, SetupError, Unreachable
from ._request import Option, Question, Routing, Settings

__all__ = [
    "Answer",
    "Ask",
    "AskbridgeError",
    "AsyncClient",
    "Client",
    "Mistake",
    "NoAnswer",
    "Option",
    "Problem",
    "Question",
    "Responder",
    "Routing",
    "Settings",
    "SetupError",
    "Status",
    "ToolCall",
    "Unreachable",
    "Untrusted",
    "Verdict",
    "Vote",
]
