"""Invented reports for checking an exported labeler."""

KNOWN_REPORTS = (
    "Herz normal groß. Kein Pneumothorax. Kleiner Pleuraerguss links.",
    "Befund: ZVK von rechts jugulär, Spitze in der oberen Hohlvene. Mäßige pulmonalvenöse Stauung. "
    "Verschattung rechts basal, DD Atelektase.",
    "Klinik: Husten. Infiltrat?\nBefund: Mediastinum schlank. Keine Infiltrate, keine Ergüsse, "
    "keine Rundherde.\nBeurteilung: Unauffälliger Thorax.",
)

_SENTENCES = (
    "Pneu",
    "Kein Erguss.",
    "Alte Rippenserienfraktur links mit angrenzender Pleuraschwiele.",
    "Im rechten Oberfeld ein unscharf begrenzter, etwa 14 mm großer Rundherd, der in der "
    "Voraufnahme noch nicht zu sehen war; eine zusätzliche Konsolidierung dahinter ist bei "
    "Überlagerung durch die Klavikula nicht sicher auszuschließen.",
)
_ALL = " ".join(KNOWN_REPORTS + _SENTENCES)

# From one word to several windows, and one sentence that overflows a window by itself.
PARITY_REPORTS = (
    *_SENTENCES,
    *KNOWN_REPORTS,
    _ALL,
    _ALL * 6,
    _SENTENCES[-1].replace(".", ", ") * 12,
)
