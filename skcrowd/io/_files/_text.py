"""Decode text."""

import codecs
import json

from bs4 import UnicodeDammit

from ..._utils import arg, quoted, warn
from ...exceptions import InputError


def _not_text(kinds: str) -> InputError:
    return InputError(
        f"This is not {kinds} text. Save it as CSV in UTF-8, or pass {arg('encoding')}."
    )


def _decoded(data: bytes) -> UnicodeDammit:
    """Decode Unicode, with or without a byte-order mark, or else Windows-1252."""
    unicode = json.detect_encoding(data)
    # Any bytes are valid Latin-1, so the library never goes on to guess by statistics.
    found = UnicodeDammit(data, user_encodings=[unicode, "cp1252", "latin-1"])
    if found.original_encoding == "cp1252" and unicode == "utf-8":
        warn(
            "Text that is not UTF-8 was read as Windows-1252. "
            f"If letters look wrong, pass {arg('encoding')}."
        )
    elif found.original_encoding in ("cp1252", "latin-1"):
        raise _not_text("UTF-8, UTF-16 or Windows-1252")
    return found


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """Return text in UTF-8, with no byte-order mark."""
    if encoding is None:
        found = _decoded(data)
        # A large file in UTF-8 is not copied.
        is_utf8 = found.original_encoding == "utf-8"
        data = data if is_utf8 else (found.unicode_markup or "").encode()
        return data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise InputError(
            f"{arg('encoding')} is {quoted(encoding)}, which is not a text encoding. "
            "Common ones are utf-8, cp1252, cp1251, shift_jis and gbk."
        ) from None
    except UnicodeError:
        raise _not_text(encoding) from None
