"""A report's text, parsed once for all who read it."""

from functools import cached_property

from befund.reports.markup import blank_markup
from befund.reports.sections import finding_sentences
from befund.reports.sentences import Sentence


class Report:
    def __init__(self, text: str) -> None:
        self.text = blank_markup(text)

    @cached_property
    def findings(self) -> list[Sentence]:
        return finding_sentences(self.text)
