"""A report's text, parsed once for all who read it."""

from dataclasses import dataclass
from functools import cached_property

from befund.reports.sections import finding_sentences
from befund.reports.sentences import Sentence


@dataclass(frozen=True)
class Report:
    text: str

    @cached_property
    def findings(self) -> list[Sentence]:
        return finding_sentences(self.text)
