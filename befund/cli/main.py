"""The command's root. A stage's subcommands are loaded only when they are needed."""

import sys
from importlib import import_module

import typer

from befund.cli.classify import classify
from befund.cli.label import label
from befund.cli.options import messages
from befund.errors import BefundError

# Each module has an `app` with its commands, and imports its heavy libraries inside them.
_STAGES = ("training.cli", "export.cli", "serve.cli", "bench.cli")
_COMMANDS_OF_EXTRA = {
    "train": "train distill evaluate study annotate import demo export bench",
    "serve": "serve release rollback",
}
_EXTRA_FOR = {name: extra for extra, names in _COMMANDS_OF_EXTRA.items() for name in names.split()}


def _describe() -> None:
    """Label German chest X-ray reports, score radiographs, and train, export and serve both."""


def build_app(command: str | None) -> typer.Typer:
    # Typer's own tracebacks can show variables, and with them report text.
    app = typer.Typer(
        callback=_describe,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
    )
    app.command()(label)
    app.command()(classify)
    if command not in ("label", "classify"):
        for module in _STAGES:
            app.add_typer(import_module(module).app)
    return app


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else None
    try:
        build_app(command)()
    except (BefundError, OSError) as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if command not in _EXTRA_FOR:
            raise
        extra = _EXTRA_FOR[command]
        _fail(f"`befund {command}` needs {error.name}. Install befund with its `{extra}` extra.")


def _fail(cause: str) -> None:
    # Of several training processes only one speaks, but any may meet an error.
    messages.quiet = False
    messages.print(f"Error: {cause}")
    sys.exit(1)
