"""The command group, and the one place where errors become messages and exit statuses."""

import atexit
import gc
import io
import os
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NoReturn

import click

from lutui import __version__
from lutui.cli.console import Terminal
from lutui.support.errors import InputError
from lutui.support.files import is_closed_pipe
from lutui.support.progress import THREAD_NAME, listening
from lutui.support.text import visible

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

    from _typeshed import ReadableBuffer

BUILT_IN = ("replay", "export", "run", "inspect", "generate", "sweep", "advice")
# The commands that are not in a module of their own name.
MODULES = {"export": "replay", "inspect": "traces", "generate": "traces"}


def _plugin_commands() -> "EntryPoints":
    """The entry points through which other packages add commands."""
    from importlib.metadata import entry_points  # slow to import, and the app has no need of it

    return entry_points(group="lutui.commands")


class Commands(click.Group):
    """The group of subcommands, each imported when it is asked for. `verify` is a plugin."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*BUILT_IN, *sorted(_plugin_commands().names)]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        command: click.Command | None = None
        if name in BUILT_IN:
            command = getattr(import_module(f"lutui.cli.{MODULES.get(name, name)}"), name)
        elif name in (plugins := _plugin_commands()).names:
            command = plugins[name].load()
        return command


@click.group(
    cls=Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="lutui")
@click.pass_context
def lutui(ctx: click.Context) -> object:
    """Watch, measure and verify list update with prediction.

    With no command, opens the app on a demo.
    """
    if ctx.invoked_subcommand is not None:
        return None
    from lutui.cli.replay import replay

    with replay.make_context("replay", [], ctx) as demo:
        return replay.invoke(demo)


def script() -> NoReturn:
    """The installed command: set up the process, run `main`, and exit with its status."""
    gc.set_threshold(200_000)  # collecting garbage among imports would be a third of a short run
    atexit.register(gc.freeze)
    _prepare_streams()
    try:
        main(sys.argv[1:])
    except SystemExit as stop:
        if any(thread.name == THREAD_NAME for thread in threading.enumerate()):
            sys.stderr.flush()
            os._exit(int(stop.code or 0))  # tearing numba down under a running compile can crash
        raise


class _ForgivingStderr(io.FileIO):
    """A stderr that drops what cannot be written, so a lost message changes no exit status."""

    def write(self, data: "ReadableBuffer") -> int:
        size = memoryview(data).nbytes
        with suppress(OSError):
            return super().write(data) or size
        return size


def _prepare_streams() -> None:
    """Open any standard stream that is closed, and let a redirected stderr fail quietly.

    A file that was opened later would otherwise take a closed stream's number.
    """
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        if getattr(sys, name) is None:
            # Writing a result there still fails, as it should.
            os.dup2(os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY), number)
            os.set_inheritable(number, True)
            setattr(sys, name, open(number, "w" if number else "r", closefd=False))  # noqa: SIM115
    if not sys.stderr.isatty():
        raw = _ForgivingStderr(2, "w", closefd=False)
        sys.stderr = io.TextIOWrapper(
            raw, sys.stderr.encoding, "backslashreplace", write_through=True
        )


def main(args: list[str]) -> NoReturn:
    """Run a command line and exit. Each error becomes a message and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every console can print ε
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Not click's own main, which turns a closed pipe into status 1, our "refuted".
        with listening(Terminal()), lutui.make_context("lutui", args) as context:
            status = lutui.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as stop:
        status = stop.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = 2
    except click.ClickException as error:
        status = _fail(" ".join(error.format_message().split()))
    except InputError as error:
        status = _fail(str(error))
    except (click.Abort, KeyboardInterrupt):
        status = _fail("stopped", 130)
    except MemoryError:
        status = _fail("out of memory; try a shorter trace (--limit)")
    except OSError as error:
        if error.filename is None:  # it was stdout, which Python would flush again on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        where = f"{error.filename}: " if error.filename else "cannot print the result: "
        status = 141 if is_closed_pipe(error) else _fail(f"{where}{error.strerror or error}")
    except Exception:
        traceback.print_exc()
        status = _fail("that is a bug in lutui, not a verdict", 70)
    sys.exit(status or 0)


def _fail(message: str, status: int = 2) -> int:
    """Print an error message on stderr, and return the exit status."""
    click.echo(f"lutui: {visible(message, 2000)}", err=True)
    return status
