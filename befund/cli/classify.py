"""`befund classify`."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from rich.progress import track
from typer import Argument, Option

from befund.classifier import Classifier
from befund.cli.options import DeviceOption, OutputTable, messages
from befund.files import staged
from befund.runtime import Device
from befund.tables.writing import Cell, write_table

_HEATMAP_ENDING = ".heatmap.png"


def classify(
    images: Annotated[list[Path], Argument(help="DICOM, PNG or JPEG files, or folders of them.")],
    model: Annotated[Path, Option(help="A classifier's bundle folder.")],
    output: OutputTable = None,
    heatmaps: Annotated[
        Path | None, Option(help="A folder for one class-activation overlay an image.")
    ] = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Score radiographs. Without -o, the table goes to standard output as CSV."""
    from befund.images.folders import find_images

    paths = [path for path in find_images(images) if not path.name.endswith(_HEATMAP_ENDING)]
    classifier = Classifier(model, device=device)
    messages.print(f"Scoring with {classifier.name} {classifier.version} on {classifier.device}.")
    for name, threshold in classifier.thresholds.items():
        if threshold is not None:
            messages.print(f"  {name} counts as positive from {threshold:.6f}.")
    errors: Counter[str] = Counter()
    schema = {"id": str, **dict.fromkeys(classifier.findings, float), "status": str}

    def scored_rows() -> Iterator[list[Cell]]:
        quiet = not (output and messages.is_terminal)
        for path in track(paths, "Scoring", console=messages, disable=quiet):
            result = classifier.classify(path, heatmap=heatmaps is not None)
            if result.error:
                errors[f"{result.status}: {result.error}"] += 1
            if heatmaps and result.heatmap_png:
                with staged(_heatmap_path(heatmaps, path, images)) as draft:
                    draft.write_bytes(result.heatmap_png)
            scores = [result.findings.get(name) for name in classifier.findings]
            cells = [round(score.probability, 6) if score else None for score in scores]
            yield [str(path), *cells, result.status.value]

    write_table(output, schema, scored_rows(), is_demo=classifier.is_demo)
    messages.print(f"Scored {len(paths) - errors.total():,} of {len(paths):,} images.")
    for error, count in errors.most_common():
        messages.print(f"  {count:,} {error}")


def _heatmap_path(folder: Path, image: Path, sources: list[Path]) -> Path:
    """Mirrors the images' folders, since a PACS gives every patient's first image the same name."""
    roots = [os.path.normpath((s if s.is_dir() else s.parent).absolute()) for s in sources]
    relative = os.path.relpath(image, os.path.commonpath(roots))
    return folder / f"{relative}{_HEATMAP_ENDING}"
