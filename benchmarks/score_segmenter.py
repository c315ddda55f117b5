"""The Dice score of a segmenter's ONNX bundle, at the masks' own resolution.

usage: score_segmenter.py BUNDLE PAIRS RUN [validation|test]

PAIRS is the CSV file that RUN was trained on, with the columns `image` and `mask`.
"""

import csv
import statistics
import sys
from pathlib import Path

from befund.bundle import GRAPH_FILE, open_bundle
from befund.images.crops import resize
from befund.images.lungs import LungFinder
from training.segmenter.data import read_pair
from training.segmenter.task import dice


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def main(bundle: Path, pairs: Path, run: Path, part: str = "test") -> None:
    card = open_bundle(bundle).card
    if card.kind != "segmenter":
        sys.exit(f"{bundle} is no segmenter.")
    finder = LungFinder(bundle / GRAPH_FILE, card)
    held_out = {row["id"] for row in rows_of(run / "splits.csv") if row["split"] == part}
    scores = []
    for row in rows_of(pairs):
        if row["image"] in held_out:
            film, mask = read_pair(pairs.parent / row["image"], pairs.parent / row["mask"])
            scores.append(dice(resize(finder.probabilities(film), *mask.shape) > 0.5, mask))
    print(
        f"{len(scores)} {part} images: mean Dice {statistics.fmean(scores):.3f}, "
        f"from {min(scores):.3f} to {max(scores):.3f}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), *sys.argv[4:])
