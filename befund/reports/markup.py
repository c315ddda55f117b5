"""Blank the markup that radiology systems leave in exported text, keeping every offset."""

import html
import re

# Takes up room, and is dropped when the text is read.
_FILL = "\u200b"
_ATTRIBUTES = r"(?:\s+[\w:-]+=[^<>]{0,500})?\s*/?>"
_LINE_BREAK = re.compile(
    rf"</?(?:br|p|div|li|[uo]l|tr|table|h[1-6]|html|body){_ATTRIBUTES}"
    # HL7's escape and its repeat mark, Excel's escape, and a break escaped once too often.
    r"|\\\.br\\|(?<=\S)~+(?=[^\W\d])|_x000d_(?:_x000a_|\n)?|_x000a_|(?:\\r)?\\n|¶",
    re.I,
)
_CELL = re.compile(rf"</?t[dh]{_ATTRIBUTES}", re.I)
_INLINE = re.compile(rf"</?(?:[biu]|em|strong|span|font|su[bp]|tbody){_ATTRIBUTES}", re.I)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{2,6}|#x[0-9a-fA-F]{2,5});")


def blank_markup(text: str) -> str:
    # Fixed-width exports pad with NUL.
    text = text.rstrip("\0").ljust(len(text))
    if any(sign in text for sign in "<\\~_¶"):
        text = _LINE_BREAK.sub(lambda tag: "\n".ljust(len(tag[0])), text)
        text = _CELL.sub(lambda tag: " " * len(tag[0]), text)
        text = _INLINE.sub(lambda tag: _FILL * len(tag[0]), text)
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]).ljust(len(entity[0]), _FILL), text)
