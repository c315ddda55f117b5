"""Remove the differences between texts that carry no meaning."""

import re
import unicodedata

_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
_DASHES = re.compile("[\u2010-\u2015\u2212]")
# "Herz-\nund Mediastinalschatten" keeps its hyphen; "Pleura-\nerguss" is one word.
_BROKEN_WORD = re.compile(
    r"-(?<=[^\W\d_]{2}-)[ \t]*\r?\n[ \t]*(?!(?:und|oder|bzw|sowie|noch|bis|als|u|o)\b)(?=[^\W\d_])",
    re.IGNORECASE,
)


def clean(text: str) -> str:
    """Compose umlauts, rejoin words broken at a line's end, and put the text on one line."""
    if not text.isascii():
        text = _DASHES.sub("-", _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)))
    return " ".join(_BROKEN_WORD.sub("", text).split())


def fold(text: str) -> str:
    """`clean`, then lower case with ae, oe, ue and ss, so that every spelling reads the same."""
    return clean(text).casefold().replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")
