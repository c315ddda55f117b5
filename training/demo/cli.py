"""`befund demo`."""

from pathlib import Path
from typing import Annotated

from typer import Option


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The demo's folder.")] = Path(
        "runs/demo"
    ),
    port: Annotated[int, Option(help="The first of five free ports.")] = 8180,
    size: Annotated[float, Option(min=0.05, max=10, help="Scales the amount of data.")] = 1.0,
) -> None:
    """Run the whole pipeline on generated reports and drawn films. It downloads nothing."""
    from training.demo.pipeline import run_demo

    run_demo(output, port, size)
