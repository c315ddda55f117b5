"""Fill a folder of parts with Ray Data: one task reads the input, and a pool of workers writes."""

import logging
import pickle
import socket
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow
import ray
from ray.data import ActorPoolStrategy, DataContext, Datasource, ExecutionResources, ReadTask
from ray.data.block import BlockMetadata

from befund.errors import BefundError
from befund.jobs.job import Job, Part, Worker, cut_into_parts
from befund.jobs.parts import PartFolder
from befund.jobs.running import Run
from befund.runtime import Device

# Reading and decoding take longer than the network on a GPU, so several workers share one.
_WORKERS_PER_GPU = 4
# Bounds the input that is read ahead.
_BYTES_PER_WORKER = 64 * 2**20
# Ray would hand out a part for ever, even one that ends each worker.
_TRIES_PER_PART = 4


def fill_on_ray[Item](run: Run[Item], folder: PartFolder, numbers: Collection[int]) -> None:
    """Parts that fail on every try are left out, for `PartFolder.finish` to name."""
    workers, gpu_share = size_pool(ray.cluster_resources(), run.plan.device, run.job.can_use_gpu)
    device = run.plan.device if gpu_share else Device.CPU
    workers = min(workers, len(numbers))
    _configure(DataContext.get_current(), workers)
    parts = ray.data.read_datasource(
        _Input(run.job, folder.part_size, numbers),
        override_num_blocks=1,
        num_cpus=0,
        # So the table of reports need not be shared, and may be a pipe.
        label_selector={"ray.io/node-id": ray.get_runtime_context().get_node_id()},
    )
    receipts = parts.map_batches(
        PartWriter,
        fn_constructor_args=(run.job.without_input(), run.worker.identity, device, folder),
        batch_size=1,
        batch_format="pyarrow",
        compute=ActorPoolStrategy(
            min_size=1,
            initial_size=workers,
            max_size=workers,
            max_tasks_in_flight_per_actor=1,
        ),
        num_cpus=1,
        num_gpus=gpu_share,
    )
    try:
        for receipt in receipts.iter_rows():
            if receipt["error"]:
                raise BefundError(receipt["error"])
            run.tally.add(receipt["rows"])
    except ray.exceptions.RayError as error:
        raise BefundError(
            f"Ray gave up ({type(error).__name__}). Check that every node has befund, and see "
            "Ray's logs. The finished parts are kept for a rerun."
        ) from None


def size_pool(resources: dict[str, float], device: Device, can_use_gpu: bool) -> tuple[int, float]:
    """The number of workers, and the share of a GPU that each gets."""
    cores, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
    if not cores:
        raise BefundError("The cluster has no CPU to give. Start its worker nodes first.")
    if gpus and can_use_gpu and device is not Device.CPU:
        return min(cores, gpus * _WORKERS_PER_GPU), 1 / _WORKERS_PER_GPU
    if device is Device.CUDA:
        raise BefundError("CUDA was asked for, but the cluster has no GPU that this model can use.")
    return cores, 0


def _configure(context: DataContext, workers: int) -> None:
    # Each part is a block of its own, and goes to one worker.
    context.target_max_block_size = context.target_min_block_size = 1
    context.execution_options.resource_limits = ExecutionResources.for_limits(
        object_store_memory=workers * _BYTES_PER_WORKER
    )
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)


class _Input[Item](Datasource):
    """`numbers` is fixed beforehand, since Ray needs a task to yield the same on a second try."""

    def __init__(self, job: Job[Item], part_size: int, numbers: Collection[int]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._job, self._part_size, self._numbers = job, part_size, numbers

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *_: Any, **__: Any) -> list[ReadTask]:
        unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        return [ReadTask(self._blocks, unknown)]

    def _blocks(self) -> Iterator[pyarrow.Table]:
        for part in cut_into_parts(self._job.items(), self._part_size):
            if part.number in self._numbers:
                yield pyarrow.table({"part": [pickle.dumps(part)]})


@dataclass
class PartWriter[Item]:
    job: Job[Item]
    identity: str
    device: Device
    folder: PartFolder
    worker: Worker[Item] | None = None

    def __call__(self, block: pyarrow.Table) -> pyarrow.Table:
        parts = map(pickle.loads, block["part"].to_pylist())
        return pyarrow.Table.from_pylist([self.receipt_for(part) for part in parts])

    def receipt_for(self, part: Part[Item]) -> dict[str, Any]:
        """Errors are returned. Raised, they would reach Ray's logs, and might quote a report."""
        try:
            return {"rows": self._write(part), "error": ""}
        except Exception as error:
            cause = error if isinstance(error, BefundError | OSError) else type(error).__name__
            return {"rows": 0, "error": f"A worker on {socket.gethostname()} failed: {cause}"}

    def _write(self, part: Part[Item]) -> int:
        if not self.folder.is_job:
            raise BefundError(f"It does not see {self.folder.path}. All nodes must share it.")
        self.job.check_shared(part.items)
        if self.folder.count_try(part) > _TRIES_PER_PART:
            return 0
        self.worker = self.worker or self.job.load(self.device, threads=1)
        if self.worker.identity != self.identity:
            raise BefundError("Its model or its version of befund differs from this machine's.")
        outcomes = self.worker.outcomes(self.folder.begin(self.job, part))
        self.folder.write(self.worker, part, list(outcomes))
        return len(part.items)
