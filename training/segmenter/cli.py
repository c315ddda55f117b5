"""`befund train segmenter`."""

from typer import Typer

app = Typer()
