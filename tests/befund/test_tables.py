import csv
import io

import openpyxl
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from befund import BefundError
from befund.labels import CHEXPERT
from befund.reports.decoding import decode
from befund.tables.columns import ColumnChoice
from befund.tables.gold import class_columns, gold_labels
from befund.tables.reports import read_reports
from befund.tables.sources import Row
from befund.tables.writing import write_table

REPORTS = [("007", 'Herz vergrößert; "alt",\nkein Erguss.'), ("008", "Kein Pneu.")]


def read(path, **choice):
    return [(row.id, row.text) for row in read_reports(path, ColumnChoice(**choice)).rows]


def write(tmp_path, text, name="reports.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return tmp_path / name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("above", [[], [["Befunde"], [], ["Export vom 1.1., Thorax", ""]]])
def test_delimited_files_as_they_are_saved(tmp_path, encoding, delimiter, above):
    text = io.StringIO()
    rows = [*above, ["Befund-Nr.", "Befundtext"], REPORTS[0], ["", ""], REPORTS[1]]
    csv.writer(text, delimiter=delimiter).writerows(rows)
    (tmp_path / "a.csv").write_bytes(text.getvalue().encode(encoding))
    assert read(tmp_path / "a.csv") == REPORTS


@given(
    st.lists(
        st.sampled_from(["groß", "Ödem", "Ergüsse", "kein", "Herz", "–", "°", "."]), min_size=1
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"]),
)
def test_short_texts_decode(words, encoding):
    assert decode(" ".join(words).encode(encoding)) == " ".join(words)


def test_excel_ids_keep_the_zeros_that_they_show(tmp_path):
    book = openpyxl.Workbook()
    for row in [("Thorax 2026",), ("ID", "Befund"), (7, REPORTS[0][1]), REPORTS[1]]:
        book.active.append(row)
    book.active["A3"].number_format = "000"
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx") == REPORTS


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_written_tables_read_back(tmp_path, suffix):
    write_table(tmp_path / f"a{suffix}", {"id": str, "text": str}, REPORTS)
    assert read(tmp_path / f"a{suffix}") == REPORTS


def test_a_folder_and_a_single_file(tmp_path):
    for name, text in REPORTS:
        (tmp_path / f"{name}.txt").write_bytes(text.encode("cp1252"))
    assert read(tmp_path) == REPORTS
    assert read(tmp_path / "007.txt") == REPORTS[:1]


def test_findings_and_impression_are_both_read(tmp_path):
    path = write(tmp_path, "Beurteilung;Klinik;Befund\nPneumonie;Husten;Infiltrat\n")
    assert read(path) == [("1", "Infiltrat\n\nPneumonie")]


def test_one_column_is_not_split_at_commas(tmp_path):
    assert read(write(tmp_path, "Befund\nKein Pneu, Erguss\n")) == [("1", "Kein Pneu, Erguss")]


def test_a_row_with_a_cell_too_many_is_marked(tmp_path):
    path = write(tmp_path, "id,text\n1,Kein Pneu, aber Erguss\n2,Kein Pneu\n")
    assert [row.row.broken for row in read_reports(path, ColumnChoice()).rows] == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (
            "Teil 1;Beurteilung\nPneu rechts.;Sonst unauffällig.\n",
            "'Teil 1' seems to hold findings",
        ),
        ("Thorax Export Januar 2024\nNr;RadText\n1;Kein Pneu.\n", "--text-column"),
        ("Fall;Typ;Diktat\n1;Befund;Kein Pneu.\n", "--text-column"),
        ("id,Diktat\n1,Kein Pneu\n", "--text-column"),
        ("Befund,Bericht\na,b\n", "'Befund' and 'Bericht' both fit"),
        ('id,text\n1,ok\n2,"Kein Pneu\n3,Erguss\n', "starts on line 3"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(BefundError, match=message):
        read(write(tmp_path, text))


def test_a_report_torn_over_two_rows_is_marked_and_its_text_is_no_id(tmp_path):
    path = write(tmp_path, "id;Befund\n1;Herz schlank.\nPneu rechts.\n2;Kein Pneu.\nAnzahl: 2\n")
    rows = [(row.id, row.row.broken) for row in read_reports(path, ColumnChoice()).rows]
    assert rows[:3] == [("1", True), ("row 3", True), ("2", False)]


def test_a_damaged_line_spoils_no_other(tmp_path):
    (tmp_path / "a.csv").write_bytes(
        "text\ngroß\n".encode() + b"vergr\xc3\n" + "groß".encode("cp1252")
    )
    assert [text for _, text in read(tmp_path / "a.csv")] == ["groß", "vergrÃ", "groß"]


def test_a_quoted_word_at_the_start_of_a_cell_is_no_error(tmp_path):
    assert read(write(tmp_path, 'id\ttext\n1\t"Weiße Lunge" links\n')) == [
        ("1", "Weiße Lunge links")
    ]


@pytest.mark.parametrize(
    "text", ['Befund\nPneu rechts\n"signiert"', "Befund\tPneu rechts.\nFazit\tPneu."]
)
def test_one_report_is_not_taken_for_a_table(tmp_path, text):
    assert read(write(tmp_path, text, "a.txt")) == [("a", text)]


def test_gold_values_in_any_spelling_and_order():
    columns = class_columns([n.lower().replace(" ", "_") for n in CHEXPERT.classes[::-1]], CHEXPERT)
    labels = gold_labels(Row(2, ["1,0", "Negative", "-1", "unsicher"]), columns, CHEXPERT)
    assert list(labels.values())[-5:] == ["blank", "uncertain", "uncertain", "negative", "positive"]
    with pytest.raises(BefundError, match="Row 2, column 'Support Devices'"):
        gold_labels(Row(2, ["2"]), columns, CHEXPERT)


def test_no_cell_becomes_a_formula(tmp_path):
    write_table(tmp_path / "a.csv", {"id": str, "x": float}, [["=1+1", -1.0], ["@a", None]])
    assert (tmp_path / "a.csv").read_text() == "id,x\n'=1+1,-1.0\n'@a,\n"


def test_parquet_labels_are_numbers(tmp_path):
    write_table(tmp_path / "a.parquet", {"x": float}, [[None], [-1.0]])
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet")["x"].to_pylist() == [None, -1.0]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield ["new"]
        raise OSError("disk full")

    path = write(tmp_path, "old")
    with pytest.raises(OSError, match="disk full"):
        write_table(path, {"id": str}, rows())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_workbook_keeps_zeros_numbers_and_formulas_as_they_are(tmp_path):
    path, schema = tmp_path / "labels.xlsx", {"id": str, "Edema": float}
    write_table(path, schema, [["007", -1.0], ["=1+1", None], ["a\x01", 0.0]])
    sheet = openpyxl.load_workbook(path).active
    assert list(sheet.values) == [("id", "Edema"), ("007", -1), ("=1+1", None), ("a_x0001_", 0)]
    assert sheet["A3"].data_type == "s"
    with pytest.raises(BefundError, match="longer than an Excel cell"):
        write_table(path, schema, [["x" * 40_000, None]])
    assert openpyxl.load_workbook(path).active["A2"].value == "007"
