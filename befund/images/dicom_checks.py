"""Refuse, by its tags, a DICOM object that is no frontal chest radiograph."""

import re

from pydicom import Dataset

from befund.images.status import ImageError, ImageStatus, check_size

_RADIOGRAPHY = ("CR", "DX", "RG")
_OTHER_MODALITIES = ("CT", "MR", "US", "MG", "NM", "PT", "XA", "RF", "OT", "SR", "PR", "KO")
# PS3.3 C.8.1.1: LLD and RLD are frontal films of a patient lying on one side.
_LATERAL = re.compile(
    r"\b(ll|rl|lat|lateral|seitl|seitlich|seitbild|[lr][alp]o|oblique|schr[aä]e?g)\b"
)
_FRONTAL = re.compile(r"\b(p\W?a|a\W?p|frontal|decubitus|dekubitus|[lr]ld)\b")
_OTHER_BODY_PARTS = re.compile(
    "ABDOMEN|ANKLE|ARM|BREAST|CALCANEUS|[CLS]SPINE|ELBOW|EXTREMITY|FEMUR|FINGER|FOOT|HAND|HEAD|HIP|"
    "HUMERUS|JAW|KNEE|LEG|NECK|PELVIS|SHOULDER|SKULL|THUMB|TOE|WRIST|BECKEN|FUSS|HUEFTE|KNIE|"
    "[HL]WS|SCHAEDEL|SCHULTER"
)


def check_tags(dataset: Dataset) -> None:
    """No message repeats a free-text tag, which could name the patient."""
    modality = dataset.get("Modality")
    if modality not in _RADIOGRAPHY:
        found = modality if modality in _OTHER_MODALITIES else "missing or unknown"
        raise ImageError(
            ImageStatus.NOT_RADIOGRAPH, f"Modality (0008,0060) is {found}, and must be CR or DX."
        )
    if dataset.get("PresentationIntentType") == "FOR PROCESSING":
        raise ImageError(
            ImageStatus.UNSUPPORTED,
            "This is raw detector data (FOR PROCESSING). Export the FOR PRESENTATION image.",
        )
    if "PixelData" not in dataset:
        raise ImageError(ImageStatus.UNREADABLE, "The DICOM file has no pixel data, or is cut off.")
    if int(dataset.get("NumberOfFrames") or 1) > 1:
        raise ImageError(
            ImageStatus.MULTI_FRAME, "Number of Frames (0028,0008) is over 1. Export one image."
        )
    if _OTHER_BODY_PARTS.fullmatch(str(dataset.get("BodyPartExamined", "")).upper()):
        raise ImageError(ImageStatus.NOT_CHEST, "Body Part Examined (0018,0015) is not the chest.")
    if tag := _tag_showing_lateral(dataset):
        raise ImageError(
            ImageStatus.NOT_FRONTAL, f"{tag} says lateral or oblique. Only PA and AP are scored."
        )
    check_size(dataset.Rows, dataset.Columns)


def _tag_showing_lateral(dataset: Dataset) -> str | None:
    """The first tag that names a view decides, since a description may cover the whole study."""
    codes = dataset.get("ViewCodeSequence") or [Dataset()]
    row_direction = "".join(dataset.get("PatientOrientation") or "")[:1]
    views = {
        "View Position (0018,5101)": dataset.get("ViewPosition"),
        "View Code Sequence (0054,0220)": codes[0].get("CodeMeaning"),
        "Patient Orientation (0020,0020)": "lateral" if row_direction in ("A", "P") else "",
        "Series Description (0008,103E)": dataset.get("SeriesDescription"),
    }
    for tag, value in views.items():
        view = str(value or "").lower().replace("_", " ")
        if _FRONTAL.search(view) or re.search("antero.?posterior|postero.?anterior", view):
            return None
        if _LATERAL.search(view):
            return tag
    return None
