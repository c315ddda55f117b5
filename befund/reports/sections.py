"""Find the sentences of a report that speak of the present examination."""

from dataclasses import dataclass, field

from befund.reports.headings import CONTEXT, Section
from befund.reports.sentences import Break, Sentence, split_passages
from befund.reports.statements import last_chest_statement


@dataclass(slots=True)
class _Block:
    """The sentences from one heading to the next, and the break before each."""

    section: Section | None
    before: Break
    sentences: list[Sentence] = field(default_factory=list)
    breaks: list[Break] = field(default_factory=list)


def finding_sentences(text: str) -> list[Sentence]:
    """All sentences but those under a heading for history, question, earlier report or advice."""
    blocks = _split_blocks(text)
    # A footer such as "Befund vom 12.03." opens no findings.
    findings = [
        index
        for index, block in enumerate(blocks)
        if block.section is Section.FINDINGS and last_chest_statement(block.sentences)
    ]
    kept: list[Sentence] = []
    for index, block in enumerate(blocks):
        if findings and findings[0] < index and _opens_quoted_report(blocks[index : index + 2]):
            break
        precedes_findings = bool(findings) and index < findings[-1]
        if precedes_findings and block.section in (*CONTEXT, Section.DIAGNOSIS):
            continue
        if block.section in CONTEXT and not _is_unfilled(blocks[index - 1], block):
            following = blocks[index + 1] if index + 1 < len(blocks) else None
            kept += block.sentences[_context_length(block, following, bool(kept)) :]
        else:
            kept += block.sentences
    return kept


def _opens_quoted_report(blocks: list[_Block]) -> bool:
    """An earlier report appended whole, with headings of its own."""
    sections = [block.section for block in blocks]
    return sections == [Section.EARLIER_REPORT, Section.FINDINGS] and not blocks[0].sentences


def _is_unfilled(previous: _Block, block: _Block) -> bool:
    """A form with empty fields: the line below the last heading does not belong to it."""
    starts_below = bool(block.breaks) and block.breaks[0] is Break.LINE
    return previous.section in CONTEXT and not previous.sentences and starts_below


def _split_blocks(text: str) -> list[_Block]:
    blocks = [_Block(None, Break.LINE)]
    for passage in split_passages(text):
        if isinstance(passage.content, Section):
            blocks.append(_Block(passage.content, passage.before))
        else:
            blocks[-1].sentences.append(passage.content)
            blocks[-1].breaks.append(passage.before)
    return blocks


def _context_length(block: _Block, following: _Block | None, follows_findings: bool) -> int:
    """How many sentences belong to a heading that no findings heading closes."""
    if following and following.section in CONTEXT and not follows_findings:
        return _line_length(block)
    if following is None and follows_findings and block.section is Section.RECOMMENDATION:
        return _line_length(block)
    line_ends = Break.LINE in block.breaks[1:] or (following and following.before is Break.LINE)
    if block.before is not Break.NONE and line_ends:
        return _line_length(block)
    if not follows_findings and Break.LINE in block.breaks[1:]:
        return _line_length(block)
    return _opening_length(block)


def _line_length(block: _Block) -> int:
    """A wrap between two sentences ends the line too, lest findings be lost."""
    ends = (index for index, before in enumerate(block.breaks) if index and before != Break.NONE)
    return next(ends, len(block.sentences))


def _opening_length(block: _Block) -> int:
    """The first sentence and the questions after it."""
    ends = (index for index, s in enumerate(block.sentences) if index and not s.is_question)
    return next(ends, len(block.sentences))
