"""Follows the docs' `s2cv` commands in this process, which spares each its start-up."""

import io
import shlex
from contextlib import chdir, redirect_stdout
from unittest import mock

from s2cv_builder import cli
from tests.documented import Terminal


class Reader(Terminal):
    def run(self, command):
        command, _, file = command.partition(" > ")
        arguments = shlex.split(command)
        if arguments[0] != "s2cv":
            return super().run(command)
        with (
            chdir(self.folder),
            mock.patch("sys.argv", arguments),
            mock.patch("signal.signal"),
            redirect_stdout(io.StringIO()) as printed,
        ):
            try:
                cli.main()
            except SystemExit as stop:
                status = stop.code
        assert not status, f"{command}\n{printed.getvalue()}"
        if file:
            (self.folder / file).write_text(printed.getvalue(), "utf-8")
        return printed.getvalue()
