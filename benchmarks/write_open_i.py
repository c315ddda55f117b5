"""Write Open-i's reports as two gold tables: the published test split, and the rest."""

import csv
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import typer

from befund.labels import load_label_set
from befund.tables.writing import write_table

CLASSES = load_label_set(Path(__file__).parent / "open-i" / "label-set.json").classes


def read_texts(archive: Path) -> dict[str, str]:
    """Findings and impression only. The labels come from the MeSH terms, which are left out."""
    texts = {}
    with tarfile.open(archive) as files:
        for member in files:
            if member.name.endswith(".xml") and (file := files.extractfile(member)):
                report = ElementTree.parse(file)
                sections = [
                    report.findtext(f".//AbstractText[@Label='{label}']", "")
                    for label in ("FINDINGS", "IMPRESSION")
                ]
                (identifier,) = report.iterfind("uId")
                texts[identifier.attrib["id"]] = " ".join(sections).strip()
    return texts


def main(source: Path, output: Path) -> None:
    texts = read_texts(source / "NLMCXR_reports.tgz")
    test_ids = set((source / "openi-testset.txt").read_text().split())
    with (source / "openi_gld_std14.csv").open(newline="") as file:
        labels = {row["filename"]: row for row in csv.DictReader(file)}
    schema = {"id": str, "text": str, **dict.fromkeys(CLASSES, float)}
    for part, ids in (("train", labels.keys() - test_ids), ("test", test_ids)):
        rows = ([i, texts[i], *(float(labels[i][name]) for name in CLASSES)] for i in sorted(ids))
        write_table(output / f"{part}.csv", schema, rows)


if __name__ == "__main__":
    typer.run(main)
