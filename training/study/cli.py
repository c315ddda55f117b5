"""`befund study`."""

from typer import Typer

app = Typer()
