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
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import LifoQueue, SimpleQueue
from typing import Any, NamedTuple

from lutui.errors import InputError


class Pool(NamedTuple):
    submit: Callable[[Any], Future[Any]]
    room: int  # how many tasks to keep in flight
    check: Callable[[], None] = lambda: None  # raises if waiting longer is of no use


@contextmanager
def on_processes(function: Callable[[Any], Any], count: int) -> Iterator[Pool]:
    """Workers start only when needed."""
    pickled = pickle.dumps(function)
    workers: list[_Worker] = []
    idle = LifoQueue[_Worker]()

    def call(task: Any) -> Any:
        worker = idle.get()
        try:
            return worker.call(task)
        finally:
            idle.put(worker)

    def submit(task: Any) -> Future[Any]:
        if len(workers) < count:
            workers.append(_Worker(pickled))
            idle.put(workers[-1])
        return threads.submit(call, task)

    threads = ThreadPoolExecutor(count)
    try:
        yield Pool(submit, 4 * count)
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

    def call(self, task: Any) -> Any:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        try:
            pickle.dump((self.unsent, pickle.dumps(task)), requests)
            requests.flush()
            self.unsent = b""
            result, error = pickle.load(replies)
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

    threading.Thread(target=listen, daemon=True).start()
    while True:
        pickled, task = inbox.get()
        try:
            if pickled:
                function = pickle.loads(pickled)
            reply = pickle.dumps((function(pickle.loads(task)), None))
        except Exception as error:
            error.add_note(f"In a worker:\n{traceback.format_exc()}")
            reply = pickle.dumps((None, error))
        with suppress(BrokenPipeError):
            replies.write(reply)
            replies.flush()
