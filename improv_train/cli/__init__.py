"""The `improv` command. It only parses and calls; torch loads when a job starts."""

import gc

import typer

from improv_train.cli.evaluation import evaluate
from improv_train.cli.prompting import prompt
from improv_train.cli.tokens import fit_vqgan, study, tokenize
from improv_train.cli.training import bench, train

app = typer.Typer(
    help="Tokenize a dataset of figures, train IMProv or M2oEGPT, and prompt and score the result.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in fit_vqgan, tokenize, train, prompt, evaluate, bench, study:
    app.command("eval" if command is evaluate else None)(command)


def main() -> None:
    gc.set_threshold(50_000)  # by default, collecting takes a quarter of the libraries' time to load
    app()
