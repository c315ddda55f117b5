"""`befund classify`."""

from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from befund.bundle import CLASSIFIER_NAME
from befund.cli.options import (
    CaFile,
    DeviceOption,
    KeyFile,
    OutputTable,
    PartSize,
    RayAddress,
    ServerUrl,
)
from befund.cli.running import connect, load, progress_messages, summarise
from befund.errors import BefundError
from befund.jobs.job import Tally
from befund.jobs.running import Plan, Run
from befund.jobs.scoring import HEATMAP_ENDING, Scoring
from befund.runtime import Device


def classify(
    images: Annotated[list[Path], Argument(help="DICOM, PNG or JPEG files, or folders of them.")],
    model: Annotated[
        str | None, Option(help="A classifier's bundle folder, or a served model's name.")
    ] = None,
    output: OutputTable = None,
    heatmaps: Annotated[
        Path | None, Option(help="A folder for one class-activation overlay an image.")
    ] = None,
    device: DeviceOption = Device.AUTO,
    server: ServerUrl = None,
    key_file: KeyFile = None,
    ca_file: CaFile = None,
    ray: RayAddress = None,
    part_size: PartSize = 100,
) -> None:
    """Score radiographs. Without -o, the table goes to standard output as CSV."""
    plan = Plan(output, part_size, device, ray)
    if output and heatmaps and heatmaps.resolve().is_relative_to(output.resolve()):
        raise BefundError(f"{output} is for the table alone. Choose another folder for --heatmaps.")
    if remote := connect(server, key_file, ca_file, plan):
        model = model or CLASSIFIER_NAME
    elif model:
        model = str(Path(model).absolute())
    else:
        raise BefundError("Name a classifier's bundle with --model, or a server with --server.")
    found = _find(images, output)
    job = Scoring(images, model, heatmaps and heatmaps.absolute(), remote, found)
    worker = load(job, plan)
    if heatmaps:
        heatmaps.mkdir(parents=True, exist_ok=True)
    tally = Tally(progress_messages("images", plan, len(found)))
    Run(job, worker, plan, tally).make_table(job.items())
    summarise("Scored", "images", tally)


def _find(sources: list[Path], output: Path | None) -> list[str]:
    """What an earlier run wrote among the images is passed over."""
    from befund.images.folders import find_images

    own_folder, resolved = output and output.resolve(), cache(Path.resolve)
    return [
        str(path)
        for path in find_images(sources)
        if not path.name.endswith(HEATMAP_ENDING) and resolved(path.parent) != own_folder
    ]
