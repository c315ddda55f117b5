"""Five-fold cross-validation by patient, through `befund train classifier`.

usage: cross_validate_classifier.py TABLE FOLDER [OPTION ...]

TABLE is a CSV file with the columns `image` and `patient`. The options go to the command.
"""

import csv
import json
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

FOLDS = 5
VALIDATION_FRACTION = 0.15
# Student's t for 95% with four degrees of freedom.
T_VALUE = 2.776


def write_fold(rows: list[dict[str, str]], fold: int, path: Path) -> None:
    patients = sorted({row["patient"] for row in rows})
    random.Random(0).shuffle(patients)
    test = set(patients[fold::FOLDS])
    others = [patient for patient in patients if patient not in test]
    validation = random.Random(fold).sample(others, round(VALIDATION_FRACTION * len(patients)))
    part = dict.fromkeys(test, "test") | dict.fromkeys(validation, "validation")
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*rows[0], "split"])
        writer.writeheader()
        writer.writerows(row | {"split": part.get(row["patient"], "train")} for row in rows)


def main(table: Path, folder: Path, options: list[str]) -> None:
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    folder.mkdir(parents=True, exist_ok=True)
    scores = defaultdict(list)
    for fold in range(FOLDS):
        split, run = folder / f"fold-{fold}.csv", folder / f"fold-{fold}"
        write_fold(rows, fold, split)
        command = [sys.executable, "-m", "befund", "train", "classifier", str(split), *options]
        subprocess.run([*command, "-o", run, "--image-folder", table.parent], check=True)
        quality = json.loads((run / "checkpoint/card.json").read_bytes())["quality"]
        for name, value in next(v for data, v in quality.items() if "test" in data).items():
            scores[name].append(value)
    for name, values in scores.items():
        mean, margin = statistics.fmean(values), T_VALUE * statistics.stdev(values) / FOLDS**0.5
        print(f"{name}: {mean:.3f} ± {margin:.3f} (95%), folds {values}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
