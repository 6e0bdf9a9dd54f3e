"""Ask people from Python, through a self-hosted askbridge."""

from ._ask import Answer, Ask, NoAnswer, Responder, Status, Untrusted, Vote
from ._client import AsyncClient, Client
from ._errors import AskbridgeError, Mistake, Problem, SetupError, Unreachable
from ._request import Option, Question, Settings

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
    "Settings",
    "SetupError",
    "Status",
    "Unreachable",
    "Untrusted",
    "Vote",
]
