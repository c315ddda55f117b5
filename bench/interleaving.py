"""Time the contenders in turns, so that a machine's drift reaches all alike."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import median

from bench.contenders import Answer
from bench.results import InProcess, Timing
from bench.runner import Round, Runner
from bench.workload import Workload

# An engine's threads spin for a moment after its turn.
_SECONDS_BETWEEN_TURNS = 0.05
_ITEMS_PER_TURN = 16
_ITEMS_TO_WARM_UP = 32


@dataclass(frozen=True)
class Case:
    batch_size: int
    length: str
    # Of the workload's items. No batch holds one twice, as befund would compute it once.
    numbers: Sequence[int]


class Interleaving:
    """The last runner is befund's own."""

    def __init__(self, runners: Sequence[Runner], workload: Workload, seconds: float) -> None:
        self.runners, self.workload, self.seconds = runners, workload, seconds
        self.answers: defaultdict[str, dict[int, Answer]] = defaultdict(dict)

    def measure(self, case: Case) -> list[InProcess]:
        """Each contender gets the same batches, for about `seconds` on average."""
        items = self.workload.items
        numbers = cycle(case.numbers)
        is_text = isinstance(items[0], str)
        per_turn = max(_ITEMS_PER_TURN // case.batch_size, 1) if is_text else 2
        warm_up = [items[n] for n in case.numbers[-min(case.batch_size, _ITEMS_TO_WARM_UP) :]]
        for runner in self.runners:
            runner.run([warm_up])
        rounds: dict[Runner, list[Round]] = {runner: [] for runner in self.runners}
        order = list(self.runners)
        deadline = time.monotonic() + self.seconds * len(order)
        while not rounds[order[0]] or time.monotonic() < deadline:
            batches = [list(islice(numbers, case.batch_size)) for _ in range(per_turn)]
            for runner in order:
                time.sleep(_SECONDS_BETWEEN_TURNS)
                done = runner.run([[items[number] for number in batch] for batch in batches])
                rounds[runner].append(done)
                asked = (number for batch in batches for number in batch)
                self.answers[runner.contender.title].update(zip(asked, done.answers, strict=True))
            order.append(order.pop(0))
        return self._rows(case, rounds)

    def _rows(self, case: Case, rounds: dict[Runner, list[Round]]) -> list[InProcess]:
        seconds = {runner: [s for r in own for s in r.seconds] for runner, own in rounds.items()}
        size = int(median(len(self.workload.items[number]) for number in case.numbers))
        return [
            InProcess(
                contender=runner.contender.title,
                batch_size=case.batch_size,
                length=case.length,
                median_size=size,
                timing=Timing.of(own, case.batch_size * len(own) / sum(own)),
                peak_mib=max(round(r.peak_mib or 0) for r in rounds[runner]) or None,
                befund_ratio=round(sum(own) / sum(seconds[self.runners[-1]]), 2),
            )
            for runner, own in seconds.items()
        ]
