"""A report's parts, and its three forms: terminal, JSON and one self-contained HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import rich.box
import rich.table
from rich.console import Console

from befund.cards import Record
from befund.cli.options import messages
from befund.files import staged
from training.processes import by_leader

JSON_FILE = "results.json"
HTML_FILE = "report.html"
# Wide enough that no table in a file or a pipe is wrapped.
_PIPE_WIDTH = 240


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # A confusion matrix, which has the right answers on its diagonal.
    is_matrix: bool = False


@dataclass(frozen=True)
class Picture:
    caption: str
    # A data URI.
    source: str


@dataclass(frozen=True)
class Mistake:
    """One case that a model got wrong. It holds patient data."""

    id: str
    faults: Sequence[str]
    text: str
    picture: Picture | None = None


@dataclass(frozen=True)
class Section:
    title: str
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()
    mistakes: Sequence[Mistake] = ()


def print_section(section: Section) -> None:
    """Its tables and notes. Mistakes never reach the terminal."""
    console = Console(markup=False, highlight=False, emoji=False, quiet=messages.quiet)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(f"\n{section.title}\n", style="bold underline")
    for table in section.tables:
        shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for name in table.header:
            shown.add_column(name, overflow="fold")
        for row in table.rows:
            shown.add_row(*row)
        console.print(table.title, style="bold")
        console.print(shown, "")
    for note in section.notes:
        console.print(note, soft_wrap=True)


@by_leader
def write_report(folder: Path, title: str, results: Record, sections: Sequence[Section]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(title=title, sections=sections)
    with staged(folder / HTML_FILE) as draft:
        draft.touch(0o600)
        draft.write_text(page, "utf-8", errors="replace")
    with staged(folder / JSON_FILE) as draft:
        draft.write_text(results.model_dump_json(indent=2) + "\n", "utf-8")
    messages.print(f"Wrote {folder / JSON_FILE} and {folder / HTML_FILE}.")
