"""A folder of Parquet parts. Each appears whole or not at all, and names its own input."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet
from filelock import FileLock, Timeout

from befund.errors import BefundError
from befund.files import DRAFT_PREFIX, staged
from befund.jobs.job import Job, Outcome, Part, Tally, Worker, cut_into_parts
from befund.tables.writing import Cell, write_table

# Readers of Parquet folders pass over names that begin with "_" or ".".
_SETTINGS_FILE = "_job.json"
_LOCK_FILE = "_lock"
_DONE_FILE = "_SUCCESS"
_BEGUN_FOLDER = ".begun"
_METADATA_KEY = "befund"


@dataclass(frozen=True)
class PartFolder:
    path: Path
    part_size: int
    # Whether the parts are the user's output. If not, they leave out the reports' text.
    is_output: bool

    @contextmanager
    def claimed(self, settings: Mapping[str, str]) -> Iterator[None]:
        """Keeps other runs out, and refuses to mix this job's parts with another's."""
        self.path.mkdir(mode=0o777 if self.is_output else 0o700, parents=True, exist_ok=True)
        own = (_LOCK_FILE, ".")
        if not self.is_job and any(not p.name.startswith(own) for p in self.path.iterdir()):
            raise BefundError(f"{self.path} holds other files. Choose a new or an empty folder.")
        try:
            lock = FileLock(self.path / _LOCK_FILE).acquire(blocking=False)
        except Timeout:
            raise BefundError(f"Another run is writing to {self.path}.") from None
        with lock:
            self._adopt({**settings, "--part-size": str(self.part_size)})
            (self.path / _DONE_FILE).unlink(missing_ok=True)
            self._remove_drafts()
            yield

    @property
    def is_job(self) -> bool:
        return (self.path / _SETTINGS_FILE).is_file()

    def _adopt(self, settings: Mapping[str, str]) -> None:
        if not self._files():
            with staged(self.path / _SETTINGS_FILE) as draft:
                draft.write_text(json.dumps(settings, indent=2) + "\n", "utf-8")
        try:
            earlier = json.loads((self.path / _SETTINGS_FILE).read_bytes())
        except ValueError:
            raise BefundError(f"{self.path} is damaged. Delete it to start anew.") from None
        if differing := [name for name in settings if earlier.get(name) != settings[name]]:
            raise BefundError(
                f"{self.path} holds the work of a run that differs in: {', '.join(differing)}. "
                "Repeat that run's command to go on, or delete the folder to start anew."
            )

    def missing[Item](
        self, items: Iterator[Item], digests: list[str], tally: Tally
    ) -> Iterator[Part[Item]]:
        """The parts that are still to do. Every part's digest is added to `digests`."""
        for part in cut_into_parts(items, self.part_size):
            digests.append(part.digest)
            if self._note(part.number).get("digest") == digests[-1]:
                tally.add(len(part.items), reused=True)
            else:
                yield part

    def count_try[Item](self, part: Part[Item]) -> int:
        """How often this run has begun the part, this time included."""
        tries = self.path / f"{DRAFT_PREFIX}tries" / str(part.number)
        tries.parent.mkdir(exist_ok=True)
        with tries.open("ab") as file:
            file.write(b".")
            return file.tell()

    def begin[Item](self, job: Job[Item], part: Part[Item]) -> Sequence[Item]:
        """The items to work on. If the part was begun before, one of them may have ended that."""
        mark = self.path / _BEGUN_FOLDER / str(part.number)
        if mark.exists():
            return job.recover(part.items)
        mark.parent.mkdir(exist_ok=True)
        mark.touch()
        return part.items

    def write[Item](
        self, worker: Worker[Item], part: Part[Item], outcomes: Sequence[Outcome]
    ) -> None:
        rows = [outcome.row for outcome in outcomes]
        if worker.text_column and not self.is_output:
            column = list(worker.schema).index(worker.text_column[0])
            rows = [[*row[:column], None, *row[column + 1 :]] for row in rows]
        faults = Counter(outcome.fault for outcome in outcomes if outcome.fault)
        note = {_METADATA_KEY: json.dumps({"digest": part.digest, "faults": faults})}
        path = self._file(part.number)
        write_table(path, worker.schema, rows, is_demo=worker.is_demo, metadata=note)

    def finish(self, digests: Sequence[str]) -> Counter[str]:
        """Checks that the folder holds these parts and no others. Returns the rows' faults."""
        notes = [self._note(number) for number in range(len(digests))]
        if wrong := [n for n, note in enumerate(notes) if note.get("digest") != digests[n]]:
            raise BefundError(
                f"{len(wrong):,} of {len(digests):,} parts are not done, the first from row "
                f"{wrong[0] * self.part_size + 1:,} on: their workers died again and again, or the "
                "input changed. Run the command again to do them."
            )
        # An earlier input may have been longer.
        for path in self._files()[len(digests) :]:
            path.unlink()
        self._remove_drafts()
        shutil.rmtree(self.path / _BEGUN_FOLDER, ignore_errors=True)
        (self.path / _DONE_FILE).touch()
        return sum((Counter(note["faults"]) for note in notes), Counter())

    def rows[Item](self, worker: Worker[Item]) -> Iterator[list[Cell]]:
        for path in self._files():
            with pyarrow.parquet.ParquetFile(path) as file:
                columns = file.read(list(worker.schema)).to_pydict()
            yield from map(list, zip(*columns.values(), strict=True))

    def _note(self, number: int) -> dict[str, Any]:
        """Empty if the part is missing, or was cut off by a power failure."""
        try:
            metadata = pyarrow.parquet.read_schema(self._file(number)).metadata or {}
        except OSError, pyarrow.ArrowInvalid:
            return {}
        note: dict[str, Any] = json.loads(metadata.get(_METADATA_KEY.encode(), "{}"))
        return note

    def _file(self, number: int) -> Path:
        return self.path / f"part-{number:08}.parquet"

    def _files(self) -> list[Path]:
        """Never a file that the user put there, such as a part's copy."""
        return sorted(self.path.glob(f"part-{'[0-9]' * 8}.parquet"))

    def _remove_drafts(self) -> None:
        for draft in self.path.glob(f"{DRAFT_PREFIX}*"):
            shutil.rmtree(draft, ignore_errors=True)
