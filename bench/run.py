"""One benchmark, from the bundle to its results."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import torch

from befund.bundle import Manifest, checkpoint_of, open_bundle
from befund.cards import ClassifierCard, LabelerCard
from befund.cli.options import messages
from befund.errors import BefundError
from befund.labels import CHEXPERT
from befund.runtime import Device, Placement
from befund.tables.columns import ColumnChoice
from bench.contenders import TITLES, Contender, Engine
from bench.interleaving import Case, Interleaving
from bench.pytorch import write_plain_graph, write_plain_int8
from bench.quality import accuracy, agreement
from bench.results import InProcess, Results, Served, describe_machine
from bench.runner import Runner
from bench.workload import ALL, Workload, read_workload

# An image is a batch of ten crops already.
_BATCH_SIZES = {"labeler": (1, 16, 256), "classifier": (1,)}
_CLIENTS = {"labeler": (1, 8, 64), "classifier": (1, 4)}


@dataclass(frozen=True)
class Plan:
    """Empty sequences stand for the defaults."""

    bundle: Path
    stock_bundle: Path
    inputs: Path | None
    choice: ColumnChoice
    engines: Sequence[Engine]
    graphs: Mapping[str, Path]
    batch_sizes: Sequence[int]
    by_length: bool
    with_server: bool
    clients: Sequence[int]
    workers: int | None
    seconds: float
    placement: Placement


def run_benchmark(plan: Plan) -> Results:
    own, stock = open_bundle(plan.bundle), open_bundle(plan.stock_bundle)
    card = own.card
    if card.kind == "segmenter" or stock.card.kind != card.kind:
        raise BefundError("A benchmark takes a labeler or a classifier, and one kind at a time.")
    workload = read_workload(plan.inputs, plan.choice, card)
    left_out: dict[str, str] = {}
    gpu_mib: dict[str, float] = {}
    with tempfile.TemporaryDirectory(prefix="befund-") as scratch:
        with ExitStack() as stack:
            runners = []
            for contender in _contenders(plan, card, Path(scratch)):
                runner = stack.enter_context(closing(Runner(contender)))
                before = _gpu_mib_in_use(plan.placement)
                if cause := _start(runner, plan.placement, workload):
                    left_out[contender.title] = cause
                    continue
                runners.append(runner)
                if plan.placement.device is Device.CUDA:
                    gpu_mib[contender.title] = _gpu_mib_in_use(plan.placement) - before
            turns = Interleaving(runners, workload, plan.seconds)
            rows = []
            for case in _cases(plan, card, workload):
                messages.print(f"Timing batches of {case.batch_size}, {case.length} lengths.")
                rows += turns.measure(case)
            rate = _best_rate(turns, rows, card) if plan.with_server else 0
        served: list[Served] = []
        if plan.with_server:
            from bench.served import Load

            messages.print("Timing TorchServe.")
            served = Load(workload.items, turns.answers[TITLES[Engine.BEFUND]], rate).measure(
                plan.bundle,
                Path(scratch) / "store",
                plan.placement.device,
                plan.workers,
                plan.clients or _CLIENTS[card.kind],
                plan.seconds,
            )
    return Results(
        model=_describe(own),
        stock_model=_describe(stock),
        inputs=f"{len(workload.items):,} of {workload.source}",
        machine=describe_machine(plan.placement),
        in_process=rows,
        quality=_quality(turns, card),
        gpu_mib=gpu_mib,
        served=served,
        left_out=left_out,
    )


def _contenders(
    plan: Plan, card: LabelerCard | ClassifierCard, scratch: Path
) -> Iterator[Contender]:
    fitting = [Engine.EAGER, Engine.COMPILED, Engine.ONNX]
    if card.kind == "labeler" and plan.placement.device is Device.CPU:
        has_rules = card.label_set == CHEXPERT and card.reading.language == "de"
        fitting += [Engine.ONNX_INT8] + [Engine.RULES] * has_rules
    if unfit := set(plan.engines) - {*fitting, Engine.BEFUND}:
        raise BefundError(f"The engine {min(unfit)} does not apply to this model and device.")
    engines = [engine for engine in fitting if engine in (plan.engines or fitting)]
    if set(engines) - {Engine.RULES}:
        checkpoint_of(plan.stock_bundle)
    graphs = {engine: scratch / f"{engine}.onnx" for engine in (Engine.ONNX, Engine.ONNX_INT8)}
    if not graphs.keys().isdisjoint(engines):
        messages.print("Making the plain export.")
        write_plain_graph(plan.stock_bundle, graphs[Engine.ONNX])
    if Engine.ONNX_INT8 in engines:
        write_plain_int8(graphs[Engine.ONNX], graphs[Engine.ONNX_INT8])
    for engine in engines:
        yield Contender(TITLES[engine], engine, plan.stock_bundle, graphs.get(engine))
    for title, path in plan.graphs.items():
        yield Contender(title, Engine.ONNX, plan.stock_bundle, path)
    yield Contender(TITLES[Engine.BEFUND], Engine.BEFUND, plan.bundle)


def _start(runner: Runner, placement: Placement, workload: Workload) -> str | None:
    """Why a stock engine cannot run here, such as torch.compile without a C++ compiler."""
    messages.print(f"Starting {runner.contender.title}.")
    try:
        runner.load(placement)
        # torch.compile starts anew for a batch of one row, which must not fall into a timed turn.
        first = workload.items[: 32 if isinstance(workload.items[0], str) else 1]
        runner.run([first, *([item] for item in first)])
    except Exception as error:
        if runner.contender.engine is Engine.BEFUND:
            raise
        runner.close()
        return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    return None


def _cases(plan: Plan, card: LabelerCard | ClassifierCard, workload: Workload) -> list[Case]:
    groups = {ALL: list(range(len(workload.items)))}
    groups |= workload.by_length() if plan.by_length else {}
    sizes = {min(size, len(workload.items)) for size in plan.batch_sizes or _BATCH_SIZES[card.kind]}
    return [
        Case(size, length, numbers)
        for size in sorted(sizes)
        for length, numbers in groups.items()
        if size <= len(numbers)
    ]


def _best_rate(
    turns: Interleaving, rows: Sequence[InProcess], card: LabelerCard | ClassifierCard
) -> float:
    """What the server is held against: befund in process, on all of its threads."""
    ours = [row for row in rows if row.contender == TITLES[Engine.BEFUND] and row.length == ALL]
    if card.kind == "labeler" and card.reading.unit == "sentence":
        # A compact labeler uses a second thread well only with many reports.
        numbers = range(len(turns.workload.items))
        alone = Interleaving(turns.runners[-1:], turns.workload, turns.seconds)
        ours += alone.measure(Case(len(numbers), ALL, numbers))
    return max(row.timing.items_per_second for row in ours)


def _quality(
    turns: Interleaving, card: LabelerCard | ClassifierCard
) -> dict[str, dict[str, float]]:
    first, gold = next(iter(turns.answers.values())), turns.workload.gold
    return {
        title: {"items": len(answers), **agreement(answers, first)}
        | (accuracy(answers, gold, card.label_set) if gold and card.kind == "labeler" else {})
        for title, answers in turns.answers.items()
    }


def _gpu_mib_in_use(placement: Placement) -> float:
    free, total = torch.cuda.mem_get_info() if placement.device is Device.CUDA else (0, 0)
    return round((total - free) / 2**20)


def _describe(manifest: Manifest) -> str:
    return f"{manifest.name} {manifest.version}"
