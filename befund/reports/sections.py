"""Find the sentences of a report that speak of the present examination."""

from dataclasses import dataclass, field

from befund.reports.headings import CONTEXT, Section
from befund.reports.sentences import Break, Sentence, split_passages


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
    findings = [index for index, block in enumerate(blocks) if block.section is Section.FINDINGS]
    kept: list[Sentence] = []
    for index, block in enumerate(blocks):
        precedes_findings = bool(findings) and index < findings[-1]
        if precedes_findings and block.section in (*CONTEXT, Section.DIAGNOSIS):
            continue
        if block.section in CONTEXT:
            following = blocks[index + 1] if index + 1 < len(blocks) else None
            kept += block.sentences[_context_length(block, following, bool(kept)) :]
        else:
            kept += block.sentences
    return kept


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
