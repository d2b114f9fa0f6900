"""Cut a large file into parts that can be read apart."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import IO

import pyarrow as pa

from ...exceptions import InputError
from .._names import Hints
from ._content import is_json
from ._csv import SAMPLE_BYTES, find_header
from ._sources import PARQUET_MARK, Source

# A vote in a text file takes about this many bytes, and far fewer in Parquet.
_BYTES_PER_ROW = 30


def _split_parquet(source: Source, size: int) -> list[Source]:
    import pyarrow.parquet

    try:
        about = pyarrow.parquet.read_metadata(source.path)
    except (pa.ArrowException, OSError):
        return [source]  # The reader words the complaint.
    parts: list[list[int]] = []
    n_rows = 0
    for group in range(about.num_row_groups):
        if not parts or n_rows * _BYTES_PER_ROW >= size:
            parts.append([])
            n_rows = 0
        parts[-1].append(group)
        n_rows += about.row_group(group).num_rows
    return [replace(source, row_groups=groups) for groups in parts] or [source]


def _row_starts(file: IO[bytes], size: int) -> Iterator[int]:
    """Yield a position about every ``size`` bytes that is not within a quoted cell."""
    n_quotes = 0
    while block := file.read(size):
        n_quotes += block.count(b'"') + file.readline().count(b'"')
        while n_quotes % 2 and (line := file.readline()):
            n_quotes += line.count(b'"')
        yield file.tell()


def split_source(source: Source, hints: Hints, size: int) -> list[Source]:
    """Return parts of about ``size`` bytes of text, each with the file's header.

    Parquet is cut between its row groups. A packed file, a workbook and text in
    UTF-16 stay whole.
    """
    if source.archive is not None or not os.path.isfile(source.path):
        return [source]
    with open(source.path, "rb") as file:
        head = file.read(SAMPLE_BYTES)
        if head.startswith(PARQUET_MARK):
            return _split_parquet(source, size)
        if os.path.getsize(source.path) <= size or b"\0" in head:
            return [source]
        header, start = range(0), 0
        if is_json(head):
            # Only in JSON Lines is every line a record.
            lines = head.splitlines()[:2]
            if not all(line[:1] + line.rstrip()[-1:] == b"{}" for line in lines):
                return [source]
            file.seek(0)
            cuts = []
            while file.read(size) + file.readline():
                cuts.append(file.tell())
        else:
            try:
                found = find_header(head, hints)
            except InputError:
                return [source]
            header, start = range(found.start, found.stop), found.stop
            file.seek(start)
            cuts = list(_row_starts(file, size)) or [start]
    parts = [[range(cuts[0])], *([header, range(*cut)] for cut in pairwise(cuts))]
    return [replace(source, spans=spans, has_end=spans is parts[-1]) for spans in parts]
