"""Ask people from Python, through a self-hosted askbridge."""

from ._approval import ToolCall, Verdict
from ._ask import Answer, Ask, Comment, NoAnswer, Responder, Status, Untrusted, Vote
from ._client import AsyncClient, Client
from ._errors import AskbridgeError, Mistake, Problem, SetupError, Unreachable
from ._file import File
from ._notification import Delivery, Notification
from ._request import Attachment, NotificationSettings, Option, Question, Routing, Settings

__all__ = [
    "Answer",
    "Ask",
    "AskbridgeError",
    "AsyncClient",
    "Attachment",
    "Client",
    "Comment",
    "Delivery",
    "File",
    "Mistake",
    "NoAnswer",
    "Notification",
    "NotificationSettings",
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
