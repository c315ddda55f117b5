"""Check and time all that runs on a GPU. It fails at the first fault.

The demo trains, exports in float16 and serves both kinds of model. Then each bundle (the shipped
labeler, the demo's two and any that you name) is benchmarked and held to PyTorch in float32.
`--device cpu` only tries the script.
"""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer

from befund.bundle import SHIPPED_LABELER, open_bundle
from befund.runtime import Device
from bench.results import Results
from export.cuda import FLOAT16_TOLERANCE
from export.quantization import LEAST_AGREEMENT
from training.hardware import choose_hardware


def run(*arguments: object) -> None:
    command = [sys.executable, *map(str, arguments)]
    print(f"\n$ {shlex.join(command)}", flush=True)
    subprocess.run(command, check=True)


def faults_in(results: Results, is_same_model: bool) -> list[str]:
    faults = [f"{title} did not run: {cause}" for title, cause in results.left_out.items()]
    faults += [f"{row.failed} requests failed" for row in results.served if row.failed]
    agreements = [row.agreement for row in results.served]
    for figures in agreements + [results.quality["befund"]] * is_same_model:
        if figures.get("same labels", 1) < LEAST_AGREEMENT:
            faults.append(f"only {figures['same labels']} of the labels agree")
        if figures.get("largest difference", 0) > FLOAT16_TOLERANCE:
            faults.append(f"a probability differs by {figures['largest difference']}")
    return faults


def main(
    bundles: Annotated[list[Path] | None, typer.Argument()] = None,
    output: Path = Path("runs/cuda"),
    device: Device = Device.CUDA,
    bench_options: Annotated[str, typer.Option(help="For `befund bench`, in quotes.")] = "",
) -> None:
    print(f"Training on {choose_hardware(device)}.")
    run("-m", "befund", "demo", "--output", output / "demo")
    of_demo = sorted(path.parent for path in output.glob("demo/**/bundle.json"))
    for number, bundle in enumerate([SHIPPED_LABELER, *of_demo, *(bundles or ())]):
        card, folder = open_bundle(bundle).card, output / f"{number}-{bundle.name}"
        options = ["--device", device, "--output", folder, *shlex.split(bench_options)]
        run("-m", "befund", "bench", bundle, *options)
        results = Results.model_validate_json((folder / "bench.json").read_bytes())
        is_fast = card.kind == "classifier" and card.preprocessing.crops == "fast_ten"
        if faults := faults_in(results, is_same_model=not is_fast):
            sys.exit(f"{bundle}: {'; '.join(faults)}.")
    run(Path(__file__).with_name("training_speed.py"), "--device", device)
    print(f"\nAll checks passed on {device}. The figures are in {output}.")


if __name__ == "__main__":
    typer.run(main)
