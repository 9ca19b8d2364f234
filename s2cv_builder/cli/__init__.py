"""The `s2cv` command. Each sub-command imports what it needs, so that `--help` is quick."""

import signal
import sys
import warnings
from collections.abc import Callable

import typer

from s2cv_builder.cli import building, curating, filtering
from s2cv_builder.errors import BuildError, UsageError, one_line

app = typer.Typer(
    help="Turn papers into a dataset of captioned figures.",
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
COMMANDS: dict[str, Callable[..., None]] = {
    "build": building.build,
    "plan": building.plan,
    "status": building.status,
    "pack": building.pack,
    "manifest": building.print_manifest,
    "laion": building.laion,
    "inspect": curating.inspect,
    "gallery": curating.gallery,
    "filter": filtering.filter_figures,
    "refit": filtering.refit,
    "prompts": filtering.print_prompts,
    "verify": curating.verify,
    "release": curating.release,
    "remove": curating.remove,
}
for name, command in COMMANDS.items():
    app.command(name)(command)


def _repeat_figure_list(arguments: list[str]) -> list[str]:
    """Typer takes one value an option, but `--figure-list *.csv` gives several."""
    spelt_out: list[str] = []
    for argument in arguments:
        follows_a_list = spelt_out[-2:-1] == ["--figure-list"]
        if follows_a_list and argument.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".txt")):
            spelt_out.append("--figure-list")
        spelt_out += argument.split("=", 1) if argument.startswith("--figure-list=") else [argument]
    return spelt_out


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's stop is as clean as Ctrl-C
    warnings.filterwarnings("ignore", "Image size")  # Pillow's, of a large image that it goes on to read
    try:
        app(_repeat_figure_list(sys.argv[1:]))
    except BuildError as error:
        typer.echo(f"error: {one_line(str(error))}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
