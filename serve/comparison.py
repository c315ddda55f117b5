"""Decide whether a new version is worse than the live one. `befund evaluate` does the scoring."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from befund.bundle import Manifest, open_bundle
from befund.errors import BefundError

_RESULTS_FILE = "results.json"
# Equal scores can differ in their last bits.
_ROUNDING = 1e-9
# By measure: the new version's score minus the live one's, for each class and as their mean.
Differences = Mapping[str, Mapping[str, Any]]


def refuse_if_worse(
    new: Path, live: Path, reference: Path | None, tolerance: float, options: Sequence[str] = ()
) -> None:
    new_manifest, live_manifest = open_bundle(new), open_bundle(live)
    faults = list(_losses_in_card(new_manifest, live_manifest))
    if not faults:
        faults = list(losses_in_scores(_differences(new, live, reference, options), tolerance))
    if faults:
        raise BefundError(
            f"{new_manifest.name} {new_manifest.version} is worse than {live_manifest.version}, "
            f"which stays live: {'; '.join(faults)}."
        )


def _losses_in_card(new: Manifest, live: Manifest) -> Iterator[str]:
    if new.card.demo and not live.card.demo:
        yield "it is a demo"
    if lost := [name for name in _classes_of(live) if name not in _classes_of(new)]:
        yield f"it lacks {', '.join(lost)}"


def _classes_of(manifest: Manifest) -> Sequence[str]:
    if manifest.card.kind == "classifier":
        return [finding.name for finding in manifest.card.findings]
    return manifest.card.label_set.classes if manifest.card.kind == "labeler" else ()


def _differences(
    new: Path, live: Path, reference: Path | None, options: Sequence[str]
) -> Differences:
    if reference is None:
        raise BefundError(
            "A release is compared with the live version. Give --reference a table of gold "
            "reports or labelled images."
        )
    # The HTML report quotes the reference, so it goes when the folder goes.
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "befund", "evaluate", str(reference.absolute())]
        command += ["--model", str(live), "--model", str(new.absolute()), "--output", folder]
        if subprocess.run([*command, *options]).returncode:
            raise BefundError("The comparison failed, so nothing was released.")
        results = json.loads(Path(folder, _RESULTS_FILE).read_bytes())
    pairs: list[Differences] = list(results["differences"].values())
    return pairs[0]


def losses_in_scores(differences: Differences, tolerance: float) -> Iterator[str]:
    """No mean may fall. A single class is noisy, so it counts when its whole interval falls."""
    floor = -tolerance - _ROUNDING
    decisive = {m: own for m, own in differences.items() if m == "AUC" or m.endswith(" F1")}
    means = {measure: own["mean"]["value"] for measure, own in decisive.items() if own["mean"]}
    if not means:
        raise BefundError("The reference has too few labels for any F1 or AUC.")
    # AUC is blind to the thresholds. Either of these two can be bought with the other.
    recalls = [differences[measure]["mean"] for measure in ("sensitivity", "specificity")]
    if "AUC" in means and all(recalls):
        means["balanced accuracy"] = sum(recall["value"] for recall in recalls) / 2
    for measure, change in means.items():
        if change < floor:
            yield f"mean {measure} falls by {-change:.4f}"
    for measure, own in decisive.items():
        if fallen := [name for name, c in own["classes"].items() if c and c["high"] < floor]:
            yield f"{measure} clearly falls for {', '.join(fallen)}"
