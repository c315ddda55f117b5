"""Time the whole of `befund label` against a BERT bundle's model in PyTorch, on the same reports.

PyTorch's time leaves out its start, the loading of its model and the files.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import typer

from befund.labels import CHEXPERT
from befund.runtime import Device, Placement, usable_cores
from befund.tables.columns import ColumnChoice
from bench.contenders import Contender, Engine
from export.samples import read_sample

_TURNS = 5


def main(bert: Path, count: int = 3000) -> None:
    pytorch = Contender("PyTorch", Engine.EAGER, bert).load(
        Placement(Device.CPU, 0, usable_cores())
    )
    with tempfile.TemporaryDirectory() as folder:
        reports, labels = Path(folder, "reports.csv"), Path(folder, "labels.csv")
        writer = Path(__file__).with_name("write_reports.py")
        subprocess.run([sys.executable, writer, str(count), reports], check=True)
        texts = read_sample(reports, ColumnChoice(), CHEXPERT, count).texts
        command = [sys.executable, "-m", "befund", "label", str(reports), "-o", str(labels)]
        ours, theirs = [], 0.0
        for turn in range(_TURNS):
            start = time.perf_counter()
            subprocess.run([*command, "--device", "cpu"], check=True, capture_output=True)
            ours.append(time.perf_counter() - start)
            pytorch(texts[turn::_TURNS])
            theirs += time.perf_counter() - start - ours[-1]
    whole = median(ours)
    print(f"{count:,} reports: befund label takes {whole:.2f} s.")
    print(f"PyTorch takes {theirs:.0f} s, {theirs / whole:.0f} times as long.")


if __name__ == "__main__":
    typer.run(main)
