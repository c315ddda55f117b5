"""Run a job in the way that its output and its size call for."""

import shutil
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from befund.errors import BefundError
from befund.jobs.job import Job, Part, Tally, Worker, cut_into_parts
from befund.runtime import Device
from befund.tables.writing import Cell, check_table_name, write_table

if TYPE_CHECKING:
    from befund.jobs.parts import PartFolder


@dataclass(frozen=True)
class Plan:
    output: Path | None
    part_size: int
    device: Device
    ray: str | None

    def __post_init__(self) -> None:
        output = self.output
        if self.ray is None:
            if output and not output.is_dir():
                check_table_name(output)
        elif not output or output.is_file() or output.suffix.lower() in (".csv", ".jsonl"):
            raise BefundError("With --ray, -o must name a folder for the Parquet parts.")


@dataclass(frozen=True)
class Run[Item]:
    job: Job[Item]
    worker: Worker[Item]
    plan: Plan
    tally: Tally

    def make_table(self, items: Iterator[Item]) -> None:
        output = self.plan.output
        if output is None:
            self._in_one_go(items)
        elif self.plan.ray is not None or output.is_dir():
            self._into_folder(items, output)
        else:
            progress = output.with_name(f".{output.name}.unfinished")
            head = list(islice(items, self.plan.part_size + 1))
            is_short = len(head) <= (1 if self.job.can_crash else self.plan.part_size)
            if is_short and not progress.exists():
                self._in_one_go(head)
            else:
                self._through_parts(chain(head, items), output, progress)

    def _in_one_go(self, items: Iterable[Item]) -> None:
        def rows() -> Iterator[list[Cell]]:
            for row, fault in self.worker.outcomes(items):
                if fault:
                    self.tally.faults[fault] += 1
                self.tally.add(1)
                yield row

        write_table(self.plan.output, self.worker.schema, rows(), is_demo=self.worker.is_demo)

    def _into_folder(self, items: Iterator[Item], output: Path) -> None:
        from befund.jobs.parts import PartFolder

        folder = PartFolder(output.absolute(), self.plan.part_size, is_output=True)
        with folder.claimed(self._settings):
            self._fill(folder, items)

    def _through_parts(self, items: Iterator[Item], output: Path, progress: Path) -> None:
        from befund.jobs.parts import PartFolder

        folder = PartFolder(progress, self.plan.part_size, is_output=False)
        with folder.claimed(self._settings):
            digests = self._fill(folder, items)
            rows = self._with_text(folder.rows(self.worker), digests)
            # Written in the folder, so that a rerun clears away what a kill leaves of it.
            table = progress / f"table{output.suffix}"
            write_table(table, self.worker.schema, rows, is_demo=self.worker.is_demo)
            table.replace(output)
        shutil.rmtree(progress)

    @property
    def _settings(self) -> dict[str, str]:
        return {"model": self.worker.identity, **self.job.settings}

    def _fill(self, folder: PartFolder, items: Iterator[Item]) -> list[str]:
        digests: list[str] = []
        missing = folder.missing(items, digests, self.tally)
        if self.plan.ray is None:
            self._fill_here(folder, missing)
        # The whole input is read first, so that a fault in it shows before the cluster starts.
        elif numbers := {part.number for part in missing}:
            from befund.jobs.cluster import connected

            with connected(self.plan.ray):
                from befund.jobs.ray_data import fill_on_ray

                fill_on_ray(self, folder, numbers)
        if not digests:
            # Even a table without rows has columns.
            folder.write(self.worker, empty := Part[Item](0, []), [])
            digests.append(empty.digest)
        self.tally.faults = folder.finish(digests)
        return digests

    def _fill_here(self, folder: PartFolder, parts: Iterator[Part[Item]]) -> None:
        """The model gets one stream of items, so that it can work ahead across the parts' ends."""
        begun: deque[Part[Item]] = deque()

        def items() -> Iterator[Item]:
            for part in parts:
                begun.append(part)
                yield from folder.begin(self.job, part)

        outcomes = []
        for outcome in self.worker.outcomes(items()):
            outcomes.append(outcome)
            if len(outcomes) == len(begun[0].items):
                folder.write(self.worker, begun.popleft(), outcomes)
                outcomes = []
            self.tally.add(1)

    def _with_text(
        self, rows: Iterator[list[Cell]], digests: Sequence[str]
    ) -> Iterator[list[Cell]]:
        """The parts hold no text, so it is read from the input again."""
        if self.worker.text_column:
            name, text_of = self.worker.text_column
            column = list(self.worker.schema).index(name)
            parts = cut_into_parts(self.job.items(), self.plan.part_size)
            for digest in digests:
                part = next(parts, Part(0, []))
                if part.digest != digest:
                    raise BefundError("The input changed during the run. Run the command again.")
                for item, row in zip(part.items, rows, strict=False):
                    yield [*row[:column], text_of(item), *row[column + 1 :]]
        else:
            yield from rows
