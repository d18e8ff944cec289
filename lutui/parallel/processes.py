"""Worker processes on this machine.

They are plain subprocesses that exchange pickles. `multiprocessing` would run an unguarded script
again in every worker, and its pools can neither be stopped mid-task nor outlive a Ctrl-C quietly.
loky does better, but takes four times as long to start, prints its workers' tracebacks at an early
Ctrl-C, and warns of leaked semaphores after a SIGTERM.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import LifoQueue, SimpleQueue
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from lutui import progress
from lutui.errors import InputError

REPORT_SECONDS = 0.2  # between a worker's reports of how far its task is


class Pool(NamedTuple):
    submit: Callable[[Any], Future[Any]]
    room: int  # how many tasks to keep in flight
    check: Callable[[], None] = lambda: None  # raises if waiting longer is of no use
    share: Callable[[Future[Any]], float] = lambda future: 0  # how far an unfinished task is


@contextmanager
def on_processes(function: Callable[[Any], Any], count: int) -> Iterator[Pool]:
    """Workers start only when needed."""
    pickled = pickle.dumps(function)
    workers: list[_Worker] = []
    idle = LifoQueue[_Worker]()

    shares = WeakKeyDictionary[Future[Any], list[float]]()

    def call(task: Any, share: list[float]) -> Any:
        worker = idle.get()
        try:
            return worker.call(task, share)
        finally:
            idle.put(worker)

    def submit(task: Any) -> Future[Any]:
        if len(workers) < count:
            workers.append(_Worker(pickled))
            idle.put(workers[-1])
        share = [0.0]
        future = threads.submit(call, task, share)
        shares[future] = share
        return future

    threads = ThreadPoolExecutor(count)
    try:
        yield Pool(submit, 4 * count, share=lambda future: shares[future][0])
    finally:
        for worker in workers:
            worker.process.kill()
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            with suppress(OSError), worker.process:  # closes its pipes, and waits for it
                pass


class _Worker:
    def __init__(self, function: bytes) -> None:
        self.unsent = function
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            # Out of Ctrl-C's reach, on Unix and on Windows: the parent does the stopping.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def call(self, task: Any, share: list[float]) -> Any:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        try:
            pickle.dump((self.unsent, pickle.dumps(task)), requests)
            requests.flush()
            self.unsent = b""
            while isinstance(reply := pickle.load(replies), float):
                share[0] = reply
            result, error = reply
        except (OSError, EOFError, pickle.UnpicklingError):
            raise InputError("a worker died; if memory ran out, try fewer --workers") from None
        if error is not None:
            raise error
        return result


def serve() -> None:
    """A worker's life. The function comes with the first task."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A task that reads or prints must not touch those pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox = SimpleQueue[tuple[bytes, bytes]]()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(0)  # the parent is gone, so stop, even in the middle of a task

    def send(message: bytes) -> None:
        with suppress(BrokenPipeError):
            replies.write(message)
            replies.flush()

    def advance(amount: float) -> None:
        nonlocal done, told
        done += amount
        if time.monotonic() - told > REPORT_SECONDS:
            told = time.monotonic()
            send(pickle.dumps(float(done)))

    threading.Thread(target=listen, daemon=True).start()
    while True:
        pickled, task = inbox.get()
        done, told = 0.0, time.monotonic()
        try:
            if pickled:
                function = pickle.loads(pickled)
            with progress.listening(progress.Portion(advance, 1)):
                reply = pickle.dumps((function(pickle.loads(task)), None))
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            reply = pickle.dumps((None, error))
        send(reply)
