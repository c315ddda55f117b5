"""Count in the worker and pass on sums, since each value costs TorchServe a line to parse."""

import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ts.context import Context

from handlers.protocol import Answer, Refusal

_SECONDS_BETWEEN_REPORTS = 2
# TorchServe's own histograms take one line an observation, and have no bucket below 5 ms.
_BUCKETS = ("0.001", "0.0025", "0.01", "0.025", "0.1", "0.25", "1", "2.5", "10", "+Inf")
_BOUNDS = tuple(map(float, _BUCKETS))
# TorchServe cuts its lines at these.
_SEPARATORS = re.compile(r"[,:|\s]")


class Metrics:
    """The counters that serve/metrics.yaml declares."""

    def __init__(self, context: Context, name: str, version: str) -> None:
        self._declared = context.metrics
        self._model = (name, version)
        self._lock = threading.Lock()
        self._sums: defaultdict[tuple[str, ...], float] = defaultdict(float)
        self._labels: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        threading.Thread(target=self._report_forever, daemon=True).start()

    def record(self, batch: Sequence[Answer | Refusal], seconds: Mapping[str, float]) -> None:
        """Each request has waited as long as its whole batch took."""
        with self._lock:
            sums = self._sums
            for outcome in batch:
                if isinstance(outcome, Refusal):
                    sums["errors_total", outcome.cause] += 1
                else:
                    sums["answers_total", outcome.label_set] += 1
                    self._labels[outcome.label_set].update(outcome.states.items())
            for stage, taken in seconds.items() if batch else ():
                sums["stage_seconds_sum", stage] += taken * len(batch)
                sums["stage_seconds_count", stage] += len(batch)
                for bucket, bound in zip(_BUCKETS, _BOUNDS, strict=True):
                    sums["stage_seconds_bucket", stage, bucket] += len(batch) * (taken <= bound)

    def _report_forever(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_REPORTS)
            with self._lock:
                sums, self._sums = self._sums, defaultdict(float)
                labels, self._labels = self._labels, defaultdict(Counter)
            for label_set, counts in labels.items():
                for (label, state), count in counts.items():
                    sums["labels_total", label_set, label, state] = count
            for (name, *dimensions), value in sums.items():
                values = [_SEPARATORS.sub(" ", part) for part in (*self._model, *dimensions)]
                self._declared.get_metric(f"befund_{name}").add_or_update(value, values)
