"""A fork server: fresh processes that all start from one import, and that may loop or crash.

The server has loaded something once, and done nothing with it. Each `Process` is a fork of it that
holds one object, whose methods the caller calls. `_Host` is what runs inside both.
"""

import faulthandler
import gc
import io
import math
import os
import pickle
import re
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
import traceback
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from multiprocessing.connection import wait
from typing import IO, Any, NoReturn, cast

from lutui.support import progress
from lutui.support.errors import InputError
from lutui.support.spec import parse_fraction, require

CAN_FORK = hasattr(os, "fork")
TIMEOUT = "30"  # seconds of processor time between heartbeats, unless LUTUI_TIMEOUT is set
WAITING_FACTOR = 2  # so many times as long by the clock
LOADING_FACTOR = 10  # and for the import, which may load a model

_MAIN = (
    "import sys; sys.path[:] = sys.argv[1:]; import lutui.support.forks; lutui.support.forks.main()"
)

Channel = tuple[io.BufferedReader, io.BufferedWriter]  # the two directions of a connection

_open_servers: ContextVar[ExitStack | None] = ContextVar("open_servers", default=None)
_called = threading.local()  # `seconds`: the processor time of this thread's calls
_host: "_Host | None" = None  # this process's, if it is one of these


class Timeout(BaseException):
    """Interrupts a call after so many seconds. `except Exception` does not catch it."""

    def __str__(self) -> str:
        return (
            f"no answer in {self.args[0]:g} s: a loop may never end. "
            "If it is only slow, set LUTUI_TIMEOUT to more seconds"
        )


def heartbeat() -> None:
    """Start the timeout of the call in hand again, for it is making progress."""
    if _host is not None and time.monotonic() > _host.next_heartbeat:
        _host.set_timeout(_host.seconds)


def processor_time() -> float:
    """The seconds that this thread has used, with those of the processes that it has called."""
    return time.thread_time() + time_in_calls()


def time_in_calls() -> float:
    """The processor seconds that other processes have used on this thread's calls."""
    return getattr(_called, "seconds", 0.0)


class Process:
    """The connection to a process, which ends when this is dropped. Errors name the file `path`."""

    def __init__(
        self, path: str, reader: io.BufferedReader, writer: io.BufferedWriter, server: object = None
    ) -> None:
        self._path, self._reader, self._writer = path, reader, writer
        self._server = server  # kept, for its end would be this process's too
        self.is_ready = True  # it is neither dead nor busy with an abandoned call
        weakref.finalize(self, _quietly, reader.close, writer.close)
        timeout = os.environ.get("LUTUI_TIMEOUT", TIMEOUT)
        self._timeout = float(parse_fraction(timeout, "LUTUI_TIMEOUT"))
        require(0 < self._timeout <= 10**6, "LUTUI_TIMEOUT must be above 0, and at most a million")

    def ask(self, method: str, *args: object, slowness: int = 1) -> Any:
        """Call a method of the process's `_Host`. What it prints meanwhile goes to stderr."""
        seconds, stack, self.is_ready = slowness * self._timeout, "", False
        with suppress(ConnectionError, EOFError, pickle.UnpicklingError):
            _send(self._writer, method, args, seconds)
            while self._reader.peek(1).startswith(pickle.PROTO):
                kind, value, spent = pickle.load(self._reader)
                _called.seconds = getattr(_called, "seconds", 0.0) + spent
                self.is_ready = kind != "print"
                if kind == "return":
                    return value
                if kind == "raise":
                    raise value
                sys.stderr.write(value)
            stack = self._reader.read().decode(errors="replace")  # faulthandler's, if any
        line = re.search(rf'File "{re.escape(self._path)}", line (\d+)', stack)
        where = f"{self._path}, line {line[1]}" if line else self._path
        if crash := re.match("(?:Fatal Python error|Windows fatal exception): (.*)", stack):
            raise InputError(f"{where}: it crashed the interpreter ({crash[1]})")
        if stack:
            raise InputError(f"{where}: {Timeout(WAITING_FACTOR * seconds)}")
        raise InputError(f"{where}: it ended its process, or was killed for want of memory")


class Remote:
    """Stands for `make(what was loaded, *args)` in a process: its methods are called there."""

    def __init__(self, ask: Callable[..., Any], make: Callable[..., object], *args: object) -> None:
        self._ask = ask
        ask("hold", make, *args)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._ask, "call", method)


class ForkServer:
    """Gives processes that start from `load()`. In a worker, a pickled copy uses the same server.

    The loading is done in a new interpreter: lutui's own has threads, and a fork would keep their
    locks held. Only what exists nowhere else, which `inherit()` gives, needs a fork of the caller.
    Where forking is impossible or unsafe, each process loads for itself.
    """

    def __init__(
        self, path: str, load: Callable[[], object] | None, inherit: Callable[[], object] | None
    ) -> None:
        self.path, self._load, self._inherit = path, load, inherit
        self._address = ""
        self._server: Process | None = None

    def process(self) -> Process:
        """A process that has done nothing but load."""
        if self._address:
            with suppress(ConnectionError, FileNotFoundError):  # stopped, or on another machine
                return self._connected()
        folder = tempfile.mkdtemp(prefix="lutui-")  # no other user may reach the socket
        with progress.task(f"Loading {self.path}"):
            first = self._forked(folder) if self._inherit and CAN_FORK else self._spawned(folder)
        self._address = first.ask("listen", os.path.join(folder, "socket")) if CAN_FORK else ""
        if not self._address:
            return first
        self._server = first
        return self._connected()

    @property
    def is_forking(self) -> bool:
        """Whether the last process was a fork, and so did not load for itself."""
        return bool(self._address)

    def close(self) -> None:
        """Let the server end with the last of its processes."""
        self._address, self._server = "", None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_inherit": None, "_server": None}

    def _connected(self) -> Process:
        """A new fork of the server."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(self._address)
            return Process(self.path, *_files_of(connection), self._server)

    def _spawned(self, folder: str) -> Process:
        """A new interpreter that has loaded."""
        child = subprocess.Popen(
            [sys.executable, "-c", _MAIN, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OMP_NUM_THREADS": "1", **os.environ},  # OpenMP's threads would rule out forking
            start_new_session=True,
        )
        process = Process(self.path, *cast(Channel, (child.stdout, child.stdin)))
        weakref.finalize(process, _stop, os.getpid(), child.pid, child.wait, folder)
        require(
            self._load is not None,
            f"{self.path}: another process must import this class; "
            "put it in a file of its own, and name it as file.py:Name",
        )
        process.ask("load", self._load, slowness=LOADING_FACTOR)
        return process

    def _forked(self, folder: str) -> Process:
        """A fork of this process that has inherited."""
        if (servers := _open_servers.get()) is not None:
            servers.callback(self.close)
        files = _files_being_written()
        _quietly(*(file.flush for file in files))  # or each fork would write their buffers again
        ours, theirs = socket.socketpair()
        with ours, theirs, warnings.catch_warnings(action="ignore"):  # that there are threads
            if not (pid := os.fork()):
                ours.close()
                _Host(files).run(*_files_of(theirs), self._inherit)
            process = Process(self.path, *_files_of(ours))
        weakref.finalize(process, _stop, os.getpid(), pid, partial(os.waitpid, pid, 0), folder)
        return process


@contextmanager
def closing_servers() -> Iterator[None]:
    """Close the forks of this process that are made meanwhile, so that a result keeps none."""
    with ExitStack() as servers:
        servers.callback(_open_servers.reset, _open_servers.set(servers))
        yield


def main() -> NoReturn:
    """Run a new interpreter, whose connection is its standard input and output."""
    reader, writer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _Host([]).run(reader, writer)


class _Host(io.RawIOBase):
    """Answers a `Process`. What is written to it is printed by the caller, as a notebook needs."""

    name = "<stderr>"

    def __init__(self, files: list[IO[Any]]) -> None:
        self.seconds, self.next_heartbeat = 0.0, math.inf
        self._loaded: object = None
        self._paths_read: set[str] = set()
        self._files = files  # being written; the process will end without closing them
        self._has_new_files, self._may_fork = False, True
        self._listener: socket.socket | None = None
        self._sending = threading.Lock()

    def load(self, load: Callable[[], object]) -> None:
        """Load what all forks start from, and note whether that rules forking out."""
        before = _threads_and_channels()
        self._loaded = load()
        self._may_fork = _threads_and_channels() == before

    def hold(self, make: Callable[..., object], *args: object) -> None:
        """Make the object whose methods `call` calls."""
        self._held = make(self._loaded, *args)

    def call(self, method: str, *args: object) -> object:
        """Call a method of the object that is held."""
        return getattr(self._held, method)(*args)

    def paths_read(self) -> set[str]:
        """The files that this process has read or imported."""
        modules = (getattr(module, "__dict__", {}) for module in sys.modules.values())
        return self._paths_read | {each["__file__"] for each in modules if each.get("__file__")}

    def listen(self, address: str) -> str:
        """Become a fork server at this address, and return it; or "" if forking is unsafe."""
        if self._may_fork:
            self._listener = socket.create_server(address, family=socket.AF_UNIX)
        return address if self._may_fork else ""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with self._sending:
            _send(self._writer, "print", bytes(data).decode(errors="replace"), 0)
        return len(data)

    def run(
        self,
        reader: io.BufferedReader,
        writer: io.BufferedWriter,
        inherit: Callable[[], object] | None = None,
    ) -> NoReturn:
        """Answer until the caller hangs up. `inherit` is for a fork of the caller."""
        global _host
        try:
            if inherit is not None:
                from threadpoolctl import threadpool_limits

                os.setsid()
                signal.set_wakeup_fd(-1)
                threadpool_limits(1)  # OpenMP would wait for threads that the fork has lost
                self._loaded = inherit()
            _host, printed = self, io.TextIOWrapper(self, "utf-8", "replace", line_buffering=True)
            sys.stdout = sys.stderr = printed
            sys.addaudithook(self._note_opening)
            with progress.listening(progress.Listener()):
                self._answer(reader, writer)
                if self._listener is not None:
                    self._answer(*self._fork_for_each_caller(self._listener, reader, writer))
        finally:
            os._exit(0)  # a fork must not run its parent's exit handlers

    def set_timeout(self, seconds: float) -> None:
        """Start a timeout of so many seconds; 0 is none.

        Python code is interrupted, and anything else ends the process.
        """
        self.next_heartbeat = time.monotonic() + seconds / 100
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_PROF, seconds)
            signal.setitimer(signal.ITIMER_REAL, WAITING_FACTOR * seconds)
        else:
            waiting = WAITING_FACTOR * seconds or 10**6
            faulthandler.dump_traceback_later(waiting, file=self._writer, exit=True)

    def _answer(self, reader: io.BufferedReader, writer: io.BufferedWriter) -> None:
        """Answer calls until the caller hangs up, or this becomes a fork server."""

        def interrupt(*signal_and_frame: object) -> NoReturn:
            raise Timeout(self.seconds)

        self._writer = writer
        faulthandler.enable(writer)
        if hasattr(signal, "setitimer"):
            signal.signal(signal.SIGPROF, interrupt)
            faulthandler.unregister(signal.SIGALRM)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            faulthandler.register(signal.SIGALRM, writer, chain=True)
        while self._listener is None and reader.peek(1):
            started = time.process_time()
            try:
                method, args, self.seconds = pickle.load(reader)
                self.set_timeout(self.seconds)
                answer = "return", getattr(self, method)(*args)
            except (InputError, KeyboardInterrupt) as error:
                answer = "raise", error
            except (Exception, Timeout):  # in lutui's own code
                answer = "raise", RuntimeError(traceback.format_exc())
            self.set_timeout(0)
            if self._has_new_files:
                self._files, self._has_new_files = [*{*self._files, *_files_being_written()}], False
            _quietly(sys.stdout.flush, *(file.flush for file in self._files))
            with self._sending:
                _send(writer, *answer, time.process_time() - started)

    def _note_opening(self, event: str, args: tuple[Any, ...]) -> None:
        """An audit hook that notes which files are opened, for reading or for writing."""
        if event == "open" and not isinstance(path := args[0], int):
            self._has_new_files |= bool(args[2] & (os.O_WRONLY | os.O_RDWR))
            if not args[2] & os.O_WRONLY:
                self._paths_read.add(os.path.abspath(os.fsdecode(path)))

    def _fork_for_each_caller(
        self, listener: socket.socket, reader: io.BufferedReader, writer: io.BufferedWriter
    ) -> Channel:
        """Fork for each connection, and return it in the fork. All end when the owner hangs up."""
        offsets = _files_being_read()
        gc.freeze()  # or each fork's collector would touch every page, and so copy it
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while reader.fileno() not in wait([listener, reader.fileno()]):
            with listener.accept()[0] as connection:
                if not os.fork():
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    _quietly(listener.close, reader.close, writer.close)
                    for path, descriptor, offset in offsets:  # which forks would share
                        with open(path, "rb", buffering=0) as again:
                            again.seek(offset)
                            os.dup2(again.fileno(), descriptor)
                    self._listener = None
                    return _files_of(connection)
        shutil.rmtree(os.path.dirname(listener.getsockname()), ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
        raise SystemExit


def _send(writer: io.BufferedWriter, *message: object) -> None:
    """Pickle a message onto a connection."""
    writer.write(pickle.dumps(message))
    writer.flush()


def _files_of(connection: socket.socket) -> Channel:
    """A reader and a writer for a socket."""
    return connection.makefile("rb"), connection.makefile("wb")


def _quietly(*actions: Callable[[], object]) -> None:
    """Do each, unless its file or process is already gone."""
    for action in actions:
        with suppress(OSError, ValueError):
            action()


def _stop(owner: int, pid: int, wait: Callable[[], object], folder: str) -> None:
    """Kill a process and its forks, unless this is itself a fork of the `owner` that started it."""
    if os.getpid() == owner:
        kill = getattr(signal, "SIGKILL", signal.SIGTERM)
        group = getattr(os, "killpg", os.kill)
        _quietly(partial(os.kill, pid, kill), partial(group, pid, kill), wait)
        shutil.rmtree(folder, ignore_errors=True)


def _files_being_written() -> list[IO[Any]]:
    """The open files on disk whose buffers may hold something."""
    kinds, files = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}, []
    for file in [each for each in gc.get_objects() if type(each) in kinds]:
        with suppress(OSError, ValueError):
            if file.writable() and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                files.append(file)
    return files


def _files_being_read() -> list[tuple[str, int, int]]:
    """The path, descriptor and offset of each file on disk that is open for reading only."""
    import fcntl

    import psutil

    files = psutil.Process().open_files()
    read = (f for f in files if fcntl.fcntl(f.fd, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY)
    return [(file.path, file.fd, os.lseek(file.fd, 0, os.SEEK_CUR)) for file in read]


def _threads_and_channels() -> tuple[int, set[str]]:
    """The number of threads, which a fork loses, and the pipes and sockets, which forks share."""
    import psutil

    channels = set()
    for name in os.listdir("/dev/fd") if CAN_FORK else ():
        with suppress(OSError):
            if stat.S_IFMT(os.fstat(int(name)).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK):
                channels.add(name)
    return psutil.Process().num_threads(), channels
