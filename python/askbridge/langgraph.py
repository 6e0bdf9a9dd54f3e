"""Asking from a LangGraph node. The graph interrupts, and any process can resume it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.types import Command, Interrupt, interrupt
from typing_extensions import Never, Unpack

from ._ask import Ask
from ._client import AsyncClient, Client
from ._errors import Problem, SetupError
from ._request import Asked, Options, Settings, key_of

__all__ = ["aask", "aresume", "ask", "resume"]

_MARK = "askbridge"

# For each running task: which attempt this is, and how often each caller has asked in it.
_asked: WeakKeyDictionary[object, tuple[object, Counter[object]]] = WeakKeyDictionary()
_counting = Lock()


def ask(
    client: Client,
    question: Asked,
    options: Options = (),
    *,
    name: str = "",
    **settings: Unpack[Settings],
) -> Ask:
    """Posts the ask, interrupts the graph, and returns the outcome once the graph is resumed.

    Each call has its own ask, which a rerun of the node finds by its order among the calls with
    the same `name`.
    """
    settings.setdefault("kind", "permission")
    with _step_key(name) as key:
        posted = client.submit(question, options, key=key, **settings)
    _interrupt(posted)
    return client.wait(posted)


async def aask(
    client: AsyncClient,
    question: Asked,
    options: Options = (),
    *,
    name: str = "",
    **settings: Unpack[Settings],
) -> Ask:
    """As `ask`, for an async node."""
    settings.setdefault("kind", "permission")
    with _step_key(name) as key:
        posted = await client.submit(question, options, key=key, **settings)
    _interrupt(posted)
    return await client.wait(posted)


def resume(client: Client, interrupts: Iterable[Interrupt]) -> Command[Never]:
    """Waits until the asks among `interrupts` settle, and gives the input that resumes them."""
    return Command(resume={id_: client.wait(ask).id for id_, ask in _asks(interrupts).items()})


async def aresume(client: AsyncClient, interrupts: Iterable[Interrupt]) -> Command[Never]:
    """As `resume`, for asyncio."""
    asks = _asks(interrupts).items()
    return Command(resume={id_: (await client.wait(ask)).id for id_, ask in asks})


@contextmanager
def _step_key(name: str) -> Iterator[str]:
    config = get_config()
    configurable = config.get("configurable", {})
    thread = configurable.get("thread_id")
    # Without a checkpointer, people would answer a graph that can never resume.
    if thread is None or not configurable.get(CONFIG_KEY_CHECKPOINTER):
        raise SetupError("a graph that asks needs a checkpointer and a `thread_id`")
    # The calls of a `ToolNode` turn share one task, and run in no fixed order.
    tool_call = config.get("metadata", {}).get("lc_tool_call_id")
    earlier = _count_call(configurable["__pregel_scratchpad"], (name, tool_call))
    # A node's first ask has the short key, which graphs that are already paused depend on.
    place = (tool_call, earlier) if tool_call or earlier else ()
    try:
        # The namespace ends in the task's id, which a re-run keeps and a later step does not.
        yield key_of("langgraph", str(thread), configurable["checkpoint_ns"], name, *place)
    except Problem as problem:
        if problem.code != "idempotency_key_reused":
            raise
        raise SetupError(
            "this step has already asked something else: work out whatever varies in an earlier "
            "node, and give asks whose order varies each their own `name`"
        ) from problem


def _count_call(scratchpad: Any, caller: object) -> int:
    """How often `caller` has asked before, in this run of the node.

    LangGraph has no public handle on one run of a node. Its scratchpad has one function that lives
    as long as the task runs, and a counter that each retry replaces.
    """
    task, attempt = scratchpad.get_null_resume, scratchpad.interrupt_counter
    with _counting:
        if task not in _asked or _asked[task][0] is not attempt:
            _asked[task] = (attempt, Counter())
        counts = _asked[task][1]
        counts[caller] += 1
        return counts[caller] - 1


def _interrupt(posted: Ask) -> None:
    value = {_MARK: posted.id, "code": posted.code, "questions": posted.raw["questions"]}
    # A resume value only wakes the node, and is never an answer. LangGraph pairs values with
    # interrupts by position, so the number of calls here must not depend on the ask's status.
    while interrupt(value) != posted.id:
        pass


def _asks(interrupts: Iterable[Interrupt]) -> dict[str, str]:
    ours = (i for i in interrupts if isinstance(i.value, dict) and _MARK in i.value)
    asks = {i.id: i.value[_MARK] for i in ours}
    if not asks:
        raise ValueError("none of these interrupts is an ask")
    return asks
