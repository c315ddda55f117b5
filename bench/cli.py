"""`befund bench`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from befund.bundle import SHIPPED_LABELER
from befund.cli.options import DeviceOption, TextColumns, messages
from befund.errors import BefundError
from befund.files import staged
from befund.runtime import Device, Placement, usable_cores
from befund.tables.columns import ColumnChoice
from bench.contenders import TITLES, Engine

app = Typer()


@app.command()
def bench(
    bundle: Annotated[Path | None, Argument(help="Default: the shipped labeler.")] = None,
    inputs: Annotated[
        Path | None, Option(help="Your reports, best with gold labels, or a folder of images.")
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", help="The folder for bench.json and bench.png.")
    ] = Path("runs/bench"),
    against: Annotated[
        Path | None, Option(help="Another bundle, for the stock engines to run.")
    ] = None,
    engine: Annotated[
        list[Engine] | None, Option(help="Compare with this one only. May be repeated.")
    ] = None,
    graph: Annotated[
        list[Path] | None, Option(help="Another ONNX export of the stock model. May be repeated.")
    ] = None,
    batch_size: Annotated[
        list[int] | None, Option(min=1, help="May be repeated. Default: 1, 16 and 256 reports.")
    ] = None,
    by_length: Annotated[bool, Option(help="Also time short, medium and long inputs.")] = True,
    server: Annotated[bool, Option(help="Also time TorchServe.")] = True,
    clients: Annotated[
        list[int] | None, Option(min=1, max=1024, help="Concurrent clients. May be repeated.")
    ] = None,
    workers: Annotated[int | None, Option(min=1, help="As for `befund serve`.")] = None,
    seconds: Annotated[float, Option(min=0, help="For each engine in each case.")] = 2.0,
    threads: Annotated[int | None, Option(min=1, help="Default: one for each core.")] = None,
    text_column: TextColumns = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Compare a bundle with PyTorch, torch.compile and a plain ONNX export, in one run."""
    from bench.display import draw_plot, print_tables
    from bench.run import Plan, run_benchmark
    from serve import preflight
    from training.hardware import choose_hardware

    graphs = {path.stem: path for path in graph or ()}
    if len({*graphs, *TITLES.values()}) < len(graph or ()) + len(TITLES):
        raise BefundError("Each --graph needs a file name of its own, which becomes its title.")
    if server:
        preflight.check_packages()
        preflight.check_java()
    output.mkdir(parents=True, exist_ok=True)
    chosen = Device(choose_hardware(device).device.type)
    plan = Plan(
        bundle=bundle or SHIPPED_LABELER,
        stock_bundle=against or bundle or SHIPPED_LABELER,
        inputs=inputs,
        choice=ColumnChoice(text_column or ()),
        engines=engine or (),
        graphs=graphs,
        batch_sizes=batch_size or (),
        by_length=by_length,
        with_server=server,
        clients=clients or (),
        workers=workers,
        seconds=seconds,
        placement=Placement(chosen, threads=threads or usable_cores()),
    )
    results = run_benchmark(plan)
    print_tables(results)
    with staged(output / "bench.json") as draft:
        draft.write_text(results.model_dump_json(indent=2) + "\n", "utf-8")
    with staged(output / "bench.png") as draft:
        draw_plot(results, draft)
    messages.print(f"Wrote bench.json and bench.png to {output}.")
