"""Write any number of reports composed from the training sentences, for trial runs and timing."""

import random
from itertools import islice
from pathlib import Path

import typer

from training.corpus import read_corpus
from training.corpus.reports import compose_reports, write_reports


def main(count: int, path: Path, gold: bool = False, seed: int = 0) -> None:
    reports = islice(compose_reports(read_corpus(), random.Random(seed)), count)
    write_reports(path, reports, id_prefix=f"s{seed}-", with_labels=gold)


if __name__ == "__main__":
    typer.run(main)
