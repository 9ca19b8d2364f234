"""Follows the docs' `s2cv` commands in this process, which spares each its start-up."""

import io
import shlex
from contextlib import chdir, redirect_stdout
from unittest import mock

import pytest

from s2cv_builder import cli
from tests.documented import Terminal


def exit_status(arguments, folder):
    with chdir(folder), mock.patch("sys.argv", arguments), mock.patch("signal.signal"):
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code


class Reader(Terminal):
    def run(self, command):
        command, _, file = command.partition(" > ")
        arguments = shlex.split(command)
        if arguments[0] != "s2cv":
            return super().run(command)
        with redirect_stdout(io.StringIO()) as printed:
            status = exit_status(arguments, self.folder)
        assert not status, f"{command}\n{printed.getvalue()}"
        if file:
            (self.folder / file).write_text(printed.getvalue(), "utf-8")
        return printed.getvalue()
