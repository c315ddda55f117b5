"""Show a benchmark's results as tables and a plot."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from rich import box
from rich.console import Console
from rich.table import Table

from bench.results import Results, Timing

_TIMING = ("p50 ms", "p95 ms", "p99 ms", "Samples", "Items/s")


def print_tables(results: Results) -> None:
    console = Console(markup=False, highlight=False)
    # A table that is squeezed into a pipe's 80 columns loses digits.
    console.width = max(console.width, 160)
    console.print(f"{results.model} against {results.stock_model}, on {results.inputs}")
    console.print(", ".join(f"{name} {value}" for name, value in results.machine.items()))
    head = ("Batch", "Length", "Engine", *_TIMING, "Peak MiB", "befund is", "Answers")
    rows = (
        (
            str(row.batch_size),
            row.length,
            row.contender,
            *_cells(row.timing),
            f"{row.peak_mib:,.0f}" if row.peak_mib else "N/A",
            f"{row.befund_ratio:.2f}x",
            _figures(results.quality[row.contender]),
        )
        for row in results.in_process
    )
    console.print(_table("In process", head, rows, len(results.quality)))
    if results.served:
        served = (
            (
                str(row.clients),
                *_cells(row.timing),
                f"{row.failed:,}",
                f"{row.peak_mib:,.0f}",
                f"{row.share_of_in_process:.2f}",
                _figures(row.agreement),
            )
            for row in results.served
        )
        titles = ("Clients", *_TIMING, "Failed", "Peak MiB", "Of in process", "Answers")
        console.print(_table("Through TorchServe", titles, served, len(results.served)))
    for title, mib in results.gpu_mib.items():
        console.print(f"{title} took {mib:,.0f} MiB of the GPU.")
    for title, cause in results.left_out.items():
        console.print(f"{title} did not run. {cause}")


def _cells(timing: Timing) -> list[str]:
    times = (f"{ms:,.1f}" for ms in (timing.p50_ms, timing.p95_ms, timing.p99_ms))
    return [*times, f"{timing.samples:,}", f"{timing.items_per_second:,.1f}"]


def _figures(figures: Mapping[str, float]) -> str:
    return ", ".join(f"{name} {value:g}" for name, value in figures.items() if name != "items")


def _table(title: str, head: Sequence[str], rows: Iterable[Sequence[str]], group: int) -> Table:
    table = Table(title=title, title_justify="left", box=box.HORIZONTALS, padding=(0, 1, 0, 0))
    for name in head:
        table.add_column(
            name, justify="left" if name in ("Length", "Engine", "Answers") else "right"
        )
    for number, row in enumerate(rows, 1):
        table.add_row(*row, end_section=number % group == 0)
    return table


def draw_plot(results: Results, path: Path) -> None:
    """A dot for each contender in each case, on a scale where equal gaps are equal ratios."""
    cases = list(dict.fromkeys((row.batch_size, row.length) for row in results.in_process))
    labels = [f"batch {size}, {length}" for size, length in cases]
    labels += [f"TorchServe, {row.clients} at once" for row in results.served]
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure((10, 1.8 + 0.35 * len(labels)), layout="constrained")
        speed, memory = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
        for number, title in enumerate(results.quality):
            own = [row for row in results.in_process if row.contender == title]
            rates = [row.timing.items_per_second for row in own]
            peaks = [row.peak_mib for row in own]
            if number == len(results.quality) - 1:
                rates += [row.timing.items_per_second for row in results.served]
                peaks += [row.peak_mib for row in results.served]
            marker = "osD^vP*X"[number % 8]
            speed.plot(rates, range(len(rates)), marker, label=title)
            memory.plot(peaks, range(len(peaks)), marker)
        speed.set(xscale="log", xlabel="Items a second", yticks=range(len(labels)))
        speed.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        speed.xaxis.set_major_formatter("{x:,g}")
        speed.xaxis.set_minor_formatter(NullFormatter())
        speed.set(yticklabels=labels, ylim=(len(labels) - 0.5, -0.5))
        memory.set(xlabel="Peak memory in MiB", xlim=(0, None))
        for axes in (speed, memory):
            axes.grid(color="#e3e8ee")
        machine = results.machine
        figure.suptitle(
            f"{results.model} on {machine['device']}: {machine['processor']}, "
            f"{machine['threads']} threads"
        )
        figure.legend(loc="outside lower center", ncols=6, frameon=False)
        figure.savefig(path, format="png", dpi=120)
