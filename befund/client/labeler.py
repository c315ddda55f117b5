"""A served labeler, used like `Labeler`."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from urllib3.util import Retry

from befund.bundle import LABELER_NAME
from befund.client.model import RemoteModel
from befund.client.server import CONNECTIONS, Server
from befund.consistency import pass_up_to_parents, unlabelled
from befund.errors import BefundError
from befund.labels import CHEXPERT, ICU, LabelSet, State, load_label_set
from befund.reports.status import Status, check_text
from befund.results import Evidence, LabelledReport

_PROBE = "Herz normal groß. Kein Pneumothorax. Kleiner Pleuraerguss links."


class RemoteLabeler(RemoteModel):
    """`name` is the model's on the server. `label_set` and `propagate` are as for `Labeler`."""

    def __init__(
        self,
        server: Server,
        name: str = LABELER_NAME,
        *,
        label_set: LabelSet | str | Path | None = None,
        propagate: bool = False,
    ) -> None:
        wanted = load_label_set(label_set) if isinstance(label_set, str | Path) else label_set
        headers = {"Content-Type": "application/json"}
        if wanted == ICU:
            headers["Label-Set"] = ICU.name
        super().__init__(server, name, _body(_PROBE), headers, "labels")
        classes = tuple(self._first_answer)
        candidates = [wanted] if wanted else [CHEXPERT, ICU]
        known = next((own for own in candidates if own.classes == classes), None)
        if not known and wanted:
            raise BefundError(f"The server's {name} does not give the label set {wanted.name!r}.")
        if not known and propagate:
            raise BefundError(
                f"To pass labels up, name the file of {name}'s label set with --label-set. "
                "The server does not say which classes are parents."
            )
        self.label_set = known or LabelSet(name=name, classes=classes)
        self._propagate = propagate

    def label(self, text: str, *, evidence: bool = False) -> LabelledReport:
        return next(self.label_many([text], evidence=evidence))

    def label_many(
        self, texts: Iterable[str], *, evidence: bool = False
    ) -> Iterator[LabelledReport]:
        """One result a text, in order."""
        if isinstance(texts, str):
            raise TypeError("label_many takes several texts. Use label for one.")
        results = self._each(partial(self._ask, evidence=evidence), texts, CONNECTIONS)
        return map(self._finish, results)

    def _ask(self, text: str, retries: Retry, evidence: bool) -> LabelledReport:
        if (status := check_text(text)) is not Status.OK:
            return unlabelled(self.label_set, status)
        reply = self._post(_body(text), retries, explain=evidence)
        if (cause := self._cause_in(reply)) and cause in list(Status):
            return unlabelled(self.label_set, Status(cause))
        result = LabelledReport({})
        for name, label in self._result_in(reply).items():
            result.labels[name] = State(label["state"])
            if probabilities := label.get("probabilities"):
                result.probabilities[name] = {State(s): p for s, p in probabilities.items()}
            if span := label.get("evidence"):
                result.evidence[name] = Evidence(span["start"], span["end"])
        return result

    def _finish(self, result: LabelledReport | None) -> LabelledReport:
        if result is None:
            raise BefundError(f"One report makes the server's {self.name} fail each time.")
        if self._propagate:
            pass_up_to_parents(result, self.label_set)
        return replace(result, notice=self._notice)


def _body(text: str) -> bytes:
    # As JSON, since the server would take a report that begins with "{" for JSON anyway.
    return json.dumps({"text": text}, ensure_ascii=False).encode()
