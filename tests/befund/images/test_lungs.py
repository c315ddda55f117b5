import numpy as np
import pytest

from befund.images.lungs import lung_box
from befund.images.status import ImageError, ImageStatus

RIGHT, LEFT = np.s_[20:80, 20:45], np.s_[20:80, 55:80]


def mask_of(*parts):
    mask = np.zeros((100, 100), bool)
    for part in parts:
        mask[part] = True
    return mask


def test_the_box_is_scaled_to_the_film_and_has_its_margin():
    assert lung_box(mask_of(RIGHT, LEFT), (1000, 500), 0.1) == np.s_[140:860, 70:430]
    assert lung_box(mask_of(RIGHT, LEFT), (1000, 500), 0.5) == np.s_[0:1000, 0:500]


def test_a_speck_does_not_move_the_box():
    assert lung_box(mask_of(RIGHT, LEFT, np.s_[97:99, :2]), (100, 100), 0) == np.s_[20:80, 20:80]


@pytest.mark.parametrize(
    "mask",
    [
        mask_of(),
        mask_of(np.s_[:]),
        mask_of(RIGHT),
        mask_of(RIGHT, np.s_[20:30, 55:80]),
        mask_of(np.s_[20:30, 20:25], np.s_[20:30, 27:32]),
        np.random.default_rng(0).random((100, 100)) > 0.5,
    ],
    ids=["empty", "full", "one lung", "one lung and an apex", "tiny", "noise"],
)
def test_an_implausible_mask_gives_no_box(mask):
    with pytest.raises(ImageError) as refusal:
        lung_box(mask, (100, 100), 0.1)
    assert refusal.value.status is ImageStatus.NO_LUNG_FIELDS
