import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

from befund.cards import Preprocessing
from befund.images.crops import cut_crops, resize
from befund.images.heatmap import merge_maps

SETTINGS = Preprocessing(
    fit="squeeze", size=256, crop_size=224, crops="ten", stretch=True, mean=(0,), std=(1,)
)


@pytest.mark.parametrize("shape", [(256, 256), (256, 311), (257, 256)])
def test_the_crops_are_torchvisions(shape):
    film = np.random.default_rng(0).random(shape, np.float32)
    expected = torch.stack(v2.TenCrop(224)(torch.from_numpy(film)[None]))
    np.testing.assert_array_equal(cut_crops(film, SETTINGS), expected)


@pytest.mark.parametrize("shape", [(1024, 300), (1955, 1841), (3001, 70)])
def test_a_large_film_is_reduced_as_pillow_would(shape):
    film = np.random.default_rng(0).random(shape, np.float32)
    expected = Image.fromarray(film).resize((200, 256), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resize(film, 256, 200), expected, atol=1e-6)


@pytest.mark.parametrize("crops", ["ten", "fast_ten"])
def test_each_crops_map_goes_back_to_its_place(crops):
    settings = SETTINGS.model_copy(update={"crops": crops})
    film = np.random.default_rng(0).random((256, 256), np.float32)
    merged = merge_maps(cut_crops(film, settings)[:, 0], film.shape, settings)
    np.testing.assert_allclose(merged, film, atol=1e-5)
