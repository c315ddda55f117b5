"""`befund annotate`."""

from typer import Typer

app = Typer()
