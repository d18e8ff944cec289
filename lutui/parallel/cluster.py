"""Tasks on a Dask cluster, through Dask's own executor."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import closing, contextmanager
from typing import Any

from lutui import progress
from lutui.errors import InputError
from lutui.parallel.processes import Pool
from lutui.spec import require

CONNECT_SECONDS = 5
LEAST_IN_FLIGHT = 64  # leaves work for workers that join later


@contextmanager
def on_cluster(function: Callable[[Any], Any], address: str) -> Iterator[Pool]:
    with _connected(address) as client:
        from distributed import KilledWorker

        def check() -> None:
            # A future whose result was on its way when the scheduler stopped would never end.
            if client.status != "running" or shared.cancelled():
                raise CancelledError

        def submit(task: Any) -> Future[Any]:
            # As bytes, because Dask looks for tasks of its own inside tuples and lists.
            future: Future[Any] = executor.submit(_call, shared, pickle.dumps(task))
            return future

        try:
            threads = sum(client.nthreads().values())
            if not threads:
                progress.notice(f"Waiting for workers to join {address}")
            executor = client.get_executor(pure=False)
            with warnings.catch_warnings(action="ignore"):  # that a long trace is large
                shared = client.submit(_load, pickle.dumps(function), pure=False)
            yield Pool(submit, max(LEAST_IN_FLIGHT, 4 * threads), check)
        except KilledWorker:
            raise InputError(f"a task kept killing the workers of {address}") from None
        except Exception as error:
            if isinstance(error, CancelledError) or client.status != "running":
                raise InputError(f"the Dask scheduler at {address} has stopped") from None
            raise


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs the dask extra: pip install distributed") from None
    require(bool(address.strip()), "give the scheduler's address, as tcp://HOST:8786")
    with _silenced():
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        with closing(client):  # which cancels its tasks
            yield client


@contextmanager
def _silenced() -> Iterator[None]:
    """Dask logs tracebacks for a lost connection and for cancelled tasks. One line will do."""
    names = "distributed", "distributed.client", "tornado.application", "asyncio"
    levels = {logger: logger.level for logger in map(logging.getLogger, names)}
    for logger in levels:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _load(function: bytes) -> Any:
    return pickle.loads(function)


def _call(function: Callable[[Any], Any], task: bytes) -> Any:
    return function(pickle.loads(task))
