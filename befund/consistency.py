"""What holds among a report's labels, whichever labeler gave them."""

from befund.labels import LabelSet, State, strongest
from befund.reports.report import Report
from befund.reports.statements import calls_something_normal, last_chest_statement
from befund.reports.status import Status
from befund.results import Evidence, LabelledReport


def unlabelled(label_set: LabelSet, status: Status) -> LabelledReport:
    return LabelledReport(dict.fromkeys(label_set.classes, State.BLANK), status)


def states_something(result: LabelledReport, report: Report, label_set: LabelSet) -> bool:
    """Where no class is mentioned, the text itself must show that it is a chest report."""
    normal, silent = label_set.normal_class, label_set.unmentioned
    if any(state is not silent for name, state in result.labels.items() if name != normal):
        return True
    is_normal = normal is not None and result.labels[normal] is State.POSITIVE
    return bool((calls_something_normal if is_normal else last_chest_statement)(report.findings))


def drop_false_reassurance(result: LabelledReport, label_set: LabelSet) -> None:
    """The normal class gives way to any finding that rules it out."""
    normal = label_set.normal_class
    is_normal = normal is not None and result.labels[normal] is State.POSITIVE
    if normal and is_normal and label_set.rules_out_normal(result.labels):
        result.labels[normal] = State.BLANK
        result.evidence.pop(normal, None)
        if result.probabilities:
            result.probabilities[normal] = {State.BLANK: 1.0, State.POSITIVE: 0.0}


def add_evidence_of_normal(result: LabelledReport, report: Report, label_set: LabelSet) -> None:
    """Every sentence has a part in it. The last about the chest is the nearest to a verdict."""
    normal = label_set.normal_class
    if normal and result.labels[normal] is State.POSITIVE and report.findings:
        verdict = last_chest_statement(report.findings) or report.findings[-1]
        result.evidence[normal] = Evidence(verdict.start, verdict.end)


def pass_up_to_parents(result: LabelledReport, label_set: LabelSet) -> None:
    """A denial does not pass: no pneumonia does not mean no opacity."""
    for child, parents in label_set.parents.items():
        state = result.labels[child]
        for parent in parents if state in (State.POSITIVE, State.UNCERTAIN) else ():
            if strongest([result.labels[parent], state]) is not result.labels[parent]:
                result.labels[parent] = state
                if child in result.probabilities:
                    result.probabilities[parent] = result.probabilities[child]
                if child in result.evidence:
                    result.evidence[parent] = result.evidence[child]
