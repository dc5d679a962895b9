"""What the commands share: their options, and errors as one line.

Nothing heavy is imported here, so that `--help` answers at once.
"""

import argparse
import errno
import os
import signal
import sys
from collections.abc import Callable, Iterable
from dataclasses import fields
from importlib import import_module
from typing import Any, NoReturn

from foldboard.benchmarks.options import Flag, Options
from foldboard.benchmarks.text import printable
from foldboard.features.errors import InputError

SUBCOMMANDS = ("predict", "findings", "suite")
INTERRUPTED_STATUS = 130

Command = Callable[[list[str]], int]


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None, epilog: str | None = None) -> None:
        # Options that are not given stay out of the namespace, so `Options` holds the defaults.
        super().__init__(prog, None, description, epilog, argument_default=argparse.SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see --help)")

    def add_groups(self, groups: Iterable[type]) -> None:
        """An option for each field of these dataclasses."""
        for group in groups:
            section = self.add_argument_group(group.__doc__)
            for declared in fields(group):
                spelt = "--" + declared.name.replace("_", "-")
                section.add_argument(
                    spelt, **_keywords(declared.metadata["flag"], declared.default)
                )


def options_from(given: dict[str, Any]) -> Options:
    """From what a parser read."""
    for pair in given.get("kind", []):
        if "=" not in pair:
            raise InputError(f"Write --kind as COL=KIND, not {pair!r}.")
    given["kind"] = dict(pair.rsplit("=", 1) for pair in given.get("kind", []))
    return Options(**given)


def main() -> int:
    """The `foldboard` script: a subcommand, or else the leaderboard."""
    arguments = sys.argv[1:]
    name = arguments.pop(0) if arguments and arguments[0] in SUBCOMMANDS else "run"
    return guarded(import_module(f"foldboard.benchmarks.{name}").command, arguments)


def guarded(command: Command, arguments: list[str]) -> int:
    """Run a command, and turn what the user can mend into one line and status 2."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return command(arguments)
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    except BrokenPipeError:  # piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except InputError as error:
        problem = str(error)
    except MemoryError:
        problem = "Out of memory. Use fewer rows (--rows) or columns (--drop)."
    except OSError as error:
        problem = f"{error.strerror or error}: {error.filename}" if error.filename else str(error)
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            problem = (
                "The disk is full. Free some space and run this again; finished jobs are kept."
            )
    print("error:", printable(problem), file=sys.stderr)
    return 2


def _keywords(flag: Flag, default: object) -> dict[str, Any]:
    """What argparse needs to know of an option."""
    keywords: dict[str, Any] = {"help": flag.help.replace("%", "%%")}
    if flag.switch:  # one that is neither on nor off by default also gets --no-NAME
        action = argparse.BooleanOptionalAction if default is None else "store_true"
        return keywords | {"action": action}
    keywords |= {"metavar": flag.metavar, "choices": flag.choices}
    if flag.limits:
        keywords["type"] = type(flag.limits[0])
    if flag.many:
        keywords |= {"nargs": "+", "action": "extend"}
    if flag.bare:
        keywords |= {"nargs": "?", "const": True}
    return keywords
