"""Asking from a LangGraph node. The graph interrupts, and any process can resume it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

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


def ask(
    client: Client,
    question: Asked,
    options: Options = (),
    *,
    name: str = "",
    **settings: Unpack[Settings],
) -> Ask:
    """Posts the ask, interrupts the graph, and returns the outcome once the graph is resumed.

    A step of a thread has one ask for each `name`, however often its node runs.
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
    configurable = get_config().get("configurable", {})
    thread = configurable.get("thread_id")
    # Without a checkpointer, people would answer a graph that can never resume.
    if thread is None or not configurable.get(CONFIG_KEY_CHECKPOINTER):
        raise SetupError("a graph that asks needs a checkpointer and a `thread_id`")
    try:
        # The namespace ends in the task's id, which a re-run keeps and a later step does not.
        yield key_of("langgraph", str(thread), configurable["checkpoint_ns"], name)
    except Problem as problem:
        if problem.code != "idempotency_key_reused":
            raise
        raise SetupError(
            "this step has already asked something else: give each ask of a node its own `name`, "
            "and work out whatever varies in an earlier node"
        ) from problem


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
