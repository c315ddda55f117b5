"""Refuse, by its tags, a DICOM object that is no frontal chest radiograph."""

import re

from pydicom import Dataset

from befund.images.status import ImageError, ImageStatus, check_size

_RADIOGRAPHY = ("CR", "DX", "RG")
_OTHER_MODALITIES = ("CT", "MR", "US", "MG", "NM", "PT", "XA", "RF", "OT", "SR", "PR", "KO")
# PS3.3 C.8.1.1: LLD and RLD are frontal films of a patient lying on one side.
_LATERAL = re.compile(
    r"\b(ll|rl|lateral\w*|seitl\w*|seitbild|seitaufnahme)\b|(\b[lr]?|thorax)lat\b"
)
_OBLIQUE = re.compile(r"\b([lr][alp]o|oblique|schr[aä]e?g\w*|axial|tangential)\b")
_FRONTAL = re.compile(
    r"\b(p\W?a|a\W?p|frontal|de[ck]ubitus|[lr]ld|antero.?posterior|postero.?anterior)\b"
)
_CHEST_OR_UNKNOWN = re.compile(
    r"chest|thorax|lung|pulmo|heart|herz|mediastin|\brib|rippe|brustkorb|trunk|torso|wholebody"
    r"|^(tx|thx|cxr|thor|port\w*|unknown|unbekannt|other|default|)$"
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
    parts = (_words(dataset, "BodyPartExamined"), _words(dataset, "AnatomicRegionSequence"))
    if not all(map(_CHEST_OR_UNKNOWN.search, parts)):
        raise ImageError(
            ImageStatus.NOT_CHEST,
            "Body Part Examined (0018,0015) or Anatomic Region (0008,2218) is not the chest.",
        )
    if tag := _tag_showing_lateral(dataset):
        raise ImageError(
            ImageStatus.NOT_FRONTAL, f"{tag} says lateral or oblique. Only PA and AP are scored."
        )
    check_size(dataset.Rows, dataset.Columns)


def _tag_showing_lateral(dataset: Dataset) -> str | None:
    if "".join(dataset.get("PatientOrientation") or "")[:1] in ("A", "P"):
        return "PatientOrientation"
    # A description may cover the whole study, so it counts only where the image names no view.
    for tags in (("ViewPosition", "ViewCodeSequence"), ("SeriesDescription",), ("ProtocolName",)):
        views = {tag: _words(dataset, tag) for tag in tags}
        for tag, view in views.items():
            if _OBLIQUE.search(view) or (_LATERAL.search(view) and not _FRONTAL.search(view)):
                return tag
        if any(map(_FRONTAL.search, views.values())):
            break
    return None


def _words(dataset: Dataset, keyword: str) -> str:
    value = dataset.get(keyword)
    if value and keyword.endswith("Sequence"):
        value = value[0].get("CodeMeaning")
    return str(value or "").lower().replace("_", " ").strip()
