"""A patient stays one patient, however a spreadsheet writes the id."""

import pytest

from befund import BefundError
from befund.tables.sources import Row
from training.patients import patient_in


def patient(cell):
    return patient_in(Row(2, [cell]), 0)


@pytest.mark.parametrize(
    "cell", ["01234000", "1234000.0", "1.234.000", "1,234,000.00", "1 234 000", "1\xa0234\xa0000"]
)
def test_the_format_of_a_number_changes_no_patient(cell):
    assert patient(cell) == "1234000"


def test_other_ids_stay_apart():
    cells = ["1.2.34", "1.23.4", "12.34", "1234", "#1234", "NA1"]
    assert len(set(map(patient, cells))) == len(cells)


@pytest.mark.parametrize("cell", [" ", "-", "n/a", "NaN", "NULL", "#NV", "#DIV/0!", "#BEZUG!"])
def test_a_missing_value_is_no_patient(cell):
    with pytest.raises(BefundError, match="Row 2 has no patient"):
        patient(cell)
