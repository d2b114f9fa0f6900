"""Read Inspect's ``.eval`` logs: ZIP archives of JSON, packed with Zstandard."""

import io
import sys
import zlib
from collections.abc import Collection

from ...exceptions import InputError
from .._json import Record, parse_document

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_START = "_journal/start.json"
_DAMAGED = "The Inspect log is damaged or cut off."


def is_eval_log(names: Collection[str]) -> bool:
    """Tell whether these are the names in such an archive."""
    return _START in names or {"header.json", "summaries.json"} <= {*names}


def read_eval_log(data: bytes, limit: int) -> Record | None:
    """Return the log as its JSON would have it, or None for another archive."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        if _START.encode() in data[:200]:
            raise InputError(_DAMAGED) from None
        return None
    # A sample that was logged again stands twice, and the later one is read.
    if not is_eval_log(names := dict.fromkeys(archive.namelist())):
        return None
    if sum(entry.file_size for entry in archive.infolist()) > limit:
        raise InputError("It unpacks to more than the limit of 1 GB. Split the log.")

    def read(name: str) -> Record:
        try:
            (record,) = parse_document(archive.read(name).decode())
            return record | {"events": None}  # They are most of a log.
        except (zipfile.BadZipFile, ZstdError, zlib.error, ValueError, TypeError):
            raise InputError(_DAMAGED) from None

    samples = [read(n) for n in names if n.startswith("samples/") and n[-1] != "/"]
    header = read("header.json" if "header.json" in names else _START)
    return header | {"samples": samples}
