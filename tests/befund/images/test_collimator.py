import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from befund.images.collimator import exposed_field, huber_line
from befund.images.crops import resize
from befund.images.framing import Framing
from befund.images.phantom import draw_phantom
from befund.images.reading import read_radiograph
from benchmarks.collimator_crop import KINDS, collimate, overlap
from tests.befund.images.test_crops import SETTINGS

PHANTOM = read_radiograph(draw_phantom(0))


@pytest.fixture(scope="module")
def real_films(reference_data):
    """The limits were not chosen on these. Trimming takes off the borders that some have."""
    paths = sorted(reference_data.glob("nih/images/*"))[200:225]
    return [read_radiograph(path)[56:-56, 56:-56] for path in paths]


@pytest.mark.parametrize("kind", KINDS)
def test_tilted_collimation_is_found_on_real_films(real_films, kind):
    rng = np.random.default_rng(0)
    ious = np.array([overlap(*collimate(film, kind, rng))[0] for film in real_films])
    assert ious.mean() >= 0.98
    # An edge that runs through black air may not show.
    assert (ious >= 0.95).mean() >= 0.9


def test_real_films_with_no_border_stay_whole(real_films):
    for film in real_films:
        assert exposed_field(film) is None


@pytest.mark.parametrize("shape", [(320, 320), (1500, 1100), (700, 1200)])
@pytest.mark.parametrize("kind", ["dark", "white, noisy, with scatter"])
def test_any_size_and_shape_will_do(shape, kind):
    film = resize(0.2 + 0.7 * PHANTOM, *shape)
    assert overlap(*collimate(film, kind, np.random.default_rng(1)))[0] >= 0.98


@pytest.mark.parametrize(
    "film",
    [PHANTOM, np.random.default_rng(0).random((64, 200), np.float32), np.zeros((99, 99), "f")],
)
def test_a_film_without_an_edge_stays_whole(film):
    assert exposed_field(film) is None


def test_a_straight_edge_with_anatomy_behind_it_is_no_collimator():
    film = PHANTOM.copy()
    film[:, :120] *= 0.5
    assert exposed_field(film) is None


def test_a_fluid_level_is_no_collimator():
    film = np.full((320, 320), 0.8, np.float32)
    film[60:220, 150:290] = 0.2
    film[:60] = PHANTOM[:60]
    assert exposed_field(film) is None


def test_the_frame_is_the_same_whether_the_outside_is_black_or_white():
    framing = Framing(SETTINGS.model_copy(update={"collimator_crop": True}))
    film = 0.2 + 0.6 * PHANTOM
    _, field = collimate(film, "dark", np.random.default_rng(0))
    dark, white = (framing(np.where(field, film, np.float32(grey))) for grey in (0, 1))
    assert dark.box == white.box
    assert dark.pixels.size < 0.85 * film.size
    assert abs(dark.pixels - white.pixels).mean() < 0.01


def test_the_line_fit_withstands_outliers():
    x = np.arange(-30.0, 30)
    y = 12 + 0.1 * x
    y[:6] += 25
    assert huber_line(x, y) == pytest.approx((12, 0.1), abs=0.05)
    assert LinearRegression().fit(x[:, None], y).coef_[0] < 0
