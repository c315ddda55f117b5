"""Time and peak memory of `befund label` as the file grows. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

WRITE_REPORTS = Path(__file__).with_name("write_reports.py")


def main(counts: list[int], model: str | None = None) -> None:
    peaks: list[float] = []
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            reports, labels = f"{folder}/reports.csv", f"{folder}/labels.csv"
            subprocess.run([sys.executable, WRITE_REPORTS, str(count), reports], check=True)
            command = [sys.executable, "-m", "befund", "label", reports, "-o", labels]
            command += ["--model", model] if model else []
            start = time.perf_counter()
            _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
            seconds = time.perf_counter() - start
        if status:
            sys.exit("befund label failed.")
        peaks.append(usage.ru_maxrss / 1024)
        print(
            f"{count:,} reports: {seconds:.1f} s, {peaks[-1]:.0f} MiB, "
            f"{peaks[-1] / peaks[0]:.2f} times the first run's memory"
        )


if __name__ == "__main__":
    typer.run(main)
