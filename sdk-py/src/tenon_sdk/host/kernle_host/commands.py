"""Runs a plugin's argparse commands as if they were a program of their own."""

import argparse
import inspect
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from tenon_sdk.host.signatures import accepts

Write = Callable[[bytes], object]


class CommandLine:
    """The commands that `register_cli` adds to real subparsers."""

    def __init__(self, register_cli: Callable[[Any], object]) -> None:
        self._parser = argparse.ArgumentParser(prog="tenon")
        subparsers = self._parser.add_subparsers(dest="command")
        register_cli(subparsers)
        # argparse keeps each command's `help` nowhere else.
        helps = {action.dest: action.help for action in subparsers._get_subactions()}
        self._commands: dict[str, argparse.ArgumentParser] = dict(subparsers.choices)
        self.summaries = {
            name: helps.get(name) or parser.description or "" for name, parser in self._commands.items()
        }

    def run(
        self,
        argv: list[str],
        handle_cli: Callable[..., object] | None,
        core: object,
        finish: Callable[[object], object],
    ) -> int:
        """Gives the exit code. `finish` awaits what an async function returned."""
        try:
            args = self._parser.parse_args(argv)
            handler = getattr(args, "func", None) or handle_cli
            if handler is None:
                self._commands[argv[0]].print_help(sys.stderr)
                return 2
            return _report(finish(handler(args, core) if _takes_core(handler) else handler(args)))
        except SystemExit as exit_:
            if exit_.code is None or isinstance(exit_.code, int):
                return int(exit_.code or 0)
            print(exit_.code, file=sys.stderr)
            return 1


def _takes_core(handler: Callable[..., object]) -> bool:
    """An optional second parameter may be anything, as in `lambda args, plugin=self`."""
    return not accepts(handler, 1) or (
        accepts(handler, 2) and "core" in inspect.signature(handler).parameters
    )


def _report(result: object) -> int:
    if isinstance(result, bool):
        return 0 if result else 1
    if isinstance(result, int):
        return result
    if isinstance(result, dict | list):
        print(json.dumps(result, indent=2, ensure_ascii=False, default=str))
    elif result is not None:
        print(result)
    return 0


class _Relay(io.RawIOBase):
    def __init__(self, write: Write) -> None:
        self._write = write

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        chunk = bytes(data)
        self._write(chunk)
        return len(chunk)


def _text_stream(write: Write) -> io.TextIOWrapper:
    buffer = io.BufferedWriter(_Relay(write))
    return io.TextIOWrapper(buffer, encoding="utf-8", errors="backslashreplace", line_buffering=True)


@contextmanager
def callers_terminal(stdout: Write, stderr: Write, directory: Path) -> Iterator[None]:
    """Lends the process the caller's output and folder. That is safe because one method runs at a time."""
    own_directory = Path.cwd()
    # A caller on another machine has a folder that does not exist here.
    if directory.is_dir():
        os.chdir(directory)
    out, err = _text_stream(stdout), _text_stream(stderr)
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    finally:
        os.chdir(own_directory)
        out.flush()
        err.flush()
