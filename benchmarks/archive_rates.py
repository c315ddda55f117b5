"""Reports and films a second: in one go, in resumable parts, and on Ray on this machine."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

from befund import Classifier

WRITE_REPORTS = Path(__file__).with_name("write_reports.py")


def main(
    reports: int = 0, films: int = 0, film: Path | None = None, bundle: Path | None = None
) -> None:
    """`film` is scored `films` times by `bundle`. Give each core several parts."""
    if films and not (film and bundle):
        sys.exit("--films needs --film and --bundle.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if reports:
            few, many = (["label", _write_reports(folder, count)] for count in (1, reports))
            _compare("reports", few, many, reports, folder)
        if films and film and bundle:
            few, many = (
                ["classify", _link_films(folder, film, count), "--model", str(bundle)]
                for count in (1, films)
            )
            _compare("films", few, many, films, folder)
            _without_overlap(bundle, film, min(films, 100))


def _write_reports(folder: Path, count: int) -> str:
    path = str(folder / f"{count}.csv")
    subprocess.run([sys.executable, WRITE_REPORTS, str(count), path], check=True)
    return path


def _link_films(folder: Path, film: Path, count: int) -> str:
    (films := folder / f"{count}-films").mkdir(exist_ok=True)
    for number in range(count):
        (films / f"{number}{film.suffix}").symlink_to(film.absolute())
    return str(films)


def _compare(noun: str, few: list[str], many: list[str], count: int, folder: Path) -> None:
    """A job of one row gives the start-up time, which the rate leaves out."""
    file, parts = str(folder / "out.csv"), folder / "parts"
    ways = {
        "in one go": ["-o", file, "--part-size", str(count)],
        "in resumable parts": ["-o", file],
        "on Ray, local": ["-o", str(parts), "--ray", "local"],
    }
    rates = []
    for way, options in ways.items():
        seconds = []
        for job in (few, many):
            shutil.rmtree(parts, ignore_errors=True)
            seconds.append(_seconds(job + options))
        start, whole = seconds
        rates.append((count - 1) / (whole - start))
        print(
            f"{count:,} {noun} {way}: {whole:.1f} s, {start:.1f} s of it to start; "
            f"{rates[-1]:,.1f} a second, {rates[-1] / rates[0]:.2f} times the first"
        )
    skipping = _seconds([*many, "-o", str(parts)])
    print(
        f"A rerun skips them in {skipping:.1f} s: {count / skipping:,.0f} a second, with its start"
    )


def _without_overlap(bundle: Path, film: Path, count: int) -> None:
    classifier = Classifier(bundle)
    classifier.classify(film)
    start = time.perf_counter()
    for _ in range(count):
        classifier.classify(film)
    print(f"One film after the other: {count / (time.perf_counter() - start):.1f} a second")


def _seconds(arguments: list[str]) -> float:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "befund", *arguments], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


if __name__ == "__main__":
    typer.run(main)
