import io
import struct

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from pydicom import Dataset, uid

from befund.images.crops import stretch
from befund.images.dicom_display import display
from befund.images.folders import find_images
from befund.images.reading import read_radiograph
from befund.images.status import ImageError
from tests.films import FILM, FILM_12, dicom, lut

png = imagecodecs.png_encode
LOSSLESS = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.RLELossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
]
SIGNED = FILM_12.astype(np.int16) - 2048
INVERTED = {"stored": 4095 - FILM_12, "PhotometricInterpretation": "MONOCHROME1"}
FINE = FILM_12 * 16 + np.arange(300, dtype=np.uint16) % 200
SAME_FILM = {
    **{syntax.keyword: dicom(syntax=syntax) for syntax in LOSSLESS},
    **{f"signed {syntax.keyword}": dicom(SIGNED, syntax) for syntax in LOSSLESS},
    "8 bits": dicom(FILM),
    "12 of 16 bits": dicom(bits=16),
    "overlay in the high bits": dicom(PixelData=(FILM_12 | 0x8000).tobytes()),
    "RGB DICOM": dicom(np.dstack([FILM] * 3)),
    "MONOCHROME1": dicom(**INVERTED),
    "MONOCHROME1 and INVERSE": dicom(**INVERTED, PresentationLUTShape="INVERSE"),
    "rescaled": dicom(RescaleSlope=2, RescaleIntercept=-100, WindowCenter=4000, WindowWidth=9000),
    "high bit 15": dicom(PixelData=(FILM_12 << 4).tobytes(), HighBit=15),
    "empty LUT and shutter": dicom(VOILUTSequence=[Dataset()], ShutterShape="RECTANGULAR"),
    "decimal comma": dicom(WindowCenter="2047.5", WindowWidth="4096.0").replace(
        b"4096.0", b"4096,0"
    ),
    "VOI LUT from below 0": dicom(
        syntax=uid.ImplicitVRLittleEndian,
        RescaleIntercept=-1024,
        VOILUTSequence=lut(2**16 - 1024, range(4096), 16),
    ),
    "no preamble": dicom()[132:],
    "PNG": png(FILM),
    "PNG 16": png(FILM.astype(np.uint16) * 257),
    "PNG 12 of 16": png(FILM_12),
    "PNG RGB": png(np.dstack([FILM] * 3)),
    "PNG RGBA": png(np.dstack([FILM] * 3 + [np.full_like(FILM, 255)])),
    "PNG grey and alpha": png(np.dstack([FILM, np.full_like(FILM, 255)])),
    "PNG RGB 16": png(np.dstack([FILM_12] * 3)),
    "JPEG 16": imagecodecs.jpeg8_encode(FILM_12 * 16, lossless=True, bitspersample=16),
}


def stretched(film):
    return stretch(film.astype(np.float32), film.astype(np.float32))


@pytest.mark.parametrize("form", SAME_FILM)
def test_every_lossless_form_gives_the_same_film(form):
    film = read_radiograph(SAME_FILM[form])
    np.testing.assert_allclose(stretched(film), stretched(FILM), atol=1e-6)


@pytest.mark.parametrize(
    "data",
    [
        dicom(FILM, uid.JPEGBaseline8Bit),
        dicom(FILM_12, uid.JPEGExtended12Bit),
        imagecodecs.jpeg8_encode(np.dstack([FILM] * 3), level=98),
    ],
    ids=["baseline", "extended", "RGB"],
)
def test_lossy_forms_come_close(data):
    assert np.abs(read_radiograph(data) - FILM / 255).mean() < 0.005


def test_16_bit_colour_keeps_its_low_bits():
    np.testing.assert_allclose(read_radiograph(png(np.dstack([FINE] * 3))), FINE / 65535, atol=1e-6)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_jpeg_is_turned_upright_as_pillow_does(orientation):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.fromarray(FILM).save(file, "JPEG", exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(file))) / 255
    np.testing.assert_allclose(read_radiograph(file.getvalue()), expected, atol=0.005)


WINDOW = {"WindowCenter": 200, "WindowWidth": 200, "VOILUTFunction": "LINEAR_EXACT"}


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, [0, 100 / 511, 150 / 511, 300 / 511, 400 / 511]),
        (WINDOW, [0, 0, 0.25, 1, 1]),
        ({"WindowCenter": [200.5, 9], "WindowWidth": [201, 9]}, [0, 0, 0.25, 1, 1]),
        (WINDOW | {"VOILUTFunction": "SIGMOID"}, [0.01799, 0.1192, 0.26894, 0.8808, 0.98201]),
        (WINDOW | {"RescaleSlope": 2, "RescaleIntercept": -50}, [0, 0.25, 0.75, 1, 1]),
        (WINDOW | {"PhotometricInterpretation": "MONOCHROME1"}, [1, 1, 0.75, 0, 0]),
        (WINDOW | {"PresentationLUTShape": "INVERSE"}, [1, 1, 0.75, 0, 0]),
        (
            WINDOW
            | {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "IDENTITY"},
            [0, 0, 0.25, 1, 1],
        ),
        ({"BitsStored": 10}, [0, 100 / 1023, 150 / 1023, 300 / 1023, 400 / 1023]),
        (WINDOW | {"PixelPaddingValue": 400}, [0, 0, 0.25, 1, 0]),
        (WINDOW | {"PixelPaddingValue": 400, "PixelPaddingRangeLimit": 300}, [0, 0, 0.25, 0, 0]),
        (WINDOW | {"ModalityLUTSequence": lut(149, [100, 200, 250], 16)}, [0, 0, 0.5, 0.75, 0.75]),
        (WINDOW | {"VOILUTSequence": lut(0, [0] * 300 + [51] * 99 + [255], 8)}, [0, 0, 0, 0.2, 1]),
        (
            WINDOW
            | {"ShutterShape": "RECTANGULAR"}
            | {"ShutterLeftVerticalEdge": 1, "ShutterRightVerticalEdge": 4}
            | {"ShutterUpperHorizontalEdge": 1, "ShutterLowerHorizontalEdge": 1},
            [0, 0, 0.25, 1, 0],
        ),
        (
            WINDOW
            | {"ShutterShape": "CIRCULAR"}
            | {"CenterOfCircularShutter": [1, 2], "RadiusOfCircularShutter": 1},
            [0, 0, 0.25, 0, 0],
        ),
    ],
)
def test_five_pixels_as_the_standard_shows_them(tags, expected):
    dataset = Dataset()
    dataset.update({"Rows": 1, "Columns": 5, "PhotometricInterpretation": "MONOCHROME2"} | tags)
    stored = np.array([[0, 100, 150, 300, 400]], np.uint16)
    np.testing.assert_allclose(display(stored, dataset)[0], expected, atol=1e-5)


HUGE_PNG = png(FILM)[:16] + struct.pack(">II", 10_000, 10_000) + png(FILM)[24:]
REFUSED = {
    "empty": (b"", "unreadable"),
    "text": (b"Kein Erguss.", "unreadable"),
    "CT": (dicom(Modality="CT"), "not_radiograph"),
    "lateral": (dicom(ViewPosition="LL"), "not_frontal"),
    "lateral by orientation": (dicom(PatientOrientation=["A", "F"]), "not_frontal"),
    "lateral by description": (dicom(SeriesDescription="Thorax seitl."), "not_frontal"),
    "lateral despite PA": (dicom(ViewPosition="PA", PatientOrientation=["P", "F"]), "not_frontal"),
    "oblique": (dicom(SeriesDescription="Thorax a.p. schräg"), "not_frontal"),
    "thoracic spine": (dicom(BodyPartExamined="TSPINE"), "not_chest"),
    "sheared": (dicom(Columns=290), "unreadable"),
    "colour": (png(np.dstack([FILM, FILM // 4, FILM // 4])), "not_radiograph"),
    "one bright pixel": (png(np.pad(FILM[:1, :1], 100)), "constant"),
    "knee": (dicom(BodyPartExamined="KNEE"), "not_chest"),
    "frames": (dicom(NumberOfFrames=2), "multi_frame"),
    "raw": (dicom(PresentationIntentType="FOR PROCESSING"), "unsupported"),
    "deflated": (dicom(syntax=uid.DeflatedExplicitVRLittleEndian), "unsupported"),
    "constant": (png(FILM * 0 + 7), "constant"),
    "window outside the values": (dicom(WindowCenter=9000, WindowWidth=10), "constant"),
    "huge by its tags": (dicom(Rows=10_000, Columns=10_000), "too_large"),
    "huge PNG": (HUGE_PNG, "too_large"),
    "stream larger than its tags": (dicom(syntax=uid.JPEG2000Lossless, Rows=99), "unreadable"),
    "thumbnail": (png(FILM[:32, :32].copy()), "too_small"),
    "cut JPEG": (imagecodecs.jpeg8_encode(FILM)[:-500], "unreadable"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_scored_is_refused_by_cause(case):
    data, status = REFUSED[case]
    with pytest.raises(ImageError) as refusal:
        read_radiograph(data)
    assert refusal.value.status == status
    assert "MARKER" not in str(refusal.value)


@pytest.mark.parametrize(
    "tags",
    [{"ViewPosition": "LLD"}, {"ViewPosition": "PA", "SeriesDescription": "Thorax lat"}],
)
def test_a_frontal_view_is_not_taken_for_a_lateral_one(tags):
    assert read_radiograph(dicom(**tags)).shape == FILM.shape


@given(st.sampled_from(sorted(SAME_FILM)), st.floats(0, 0.99))
def test_a_file_cut_anywhere_is_refused(form, share):
    data = SAME_FILM[form]
    with pytest.raises(ImageError):
        read_radiograph(data[: int(share * len(data))])


def test_a_real_monochrome1_film_has_dark_lungs(reference_data):
    path = reference_data / "dicom/RG1_J2KI.dcm"
    film = read_radiograph(path)
    assert film.shape == (1955, 1841)
    assert film[350:550, 500:700].mean() + 0.2 < film[1200:1500, 850:1000].mean()


def test_a_patient_cd_is_searched_for_images_only(tmp_path):
    (tmp_path / "DICOM").mkdir()
    images = ["DICOM/1.2.840.5", "DICOM/IM0001", "DICOM/film.img", "broken.dcm"]
    for name in [*images[:3], "DICOMDIR"]:
        (tmp_path / name).write_bytes(dicom())
    for name in ("broken.dcm", "viewer.exe", "README.txt", ".DS_Store"):
        (tmp_path / name).write_text("no image")
    (tmp_path / "DICOM/loop").symlink_to(tmp_path)
    assert find_images([tmp_path]) == [tmp_path / name for name in images]
