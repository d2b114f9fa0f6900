"""List the files in folders and archives, and fetch their bytes."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import IO, Any, TypeAlias
from urllib.parse import unquote

from ..._utils import about, listed, quoted, warn
from ...exceptions import InputError
from ._eval_log import is_eval_log
from ._tagged import check_not_foreign, is_conll

# A path, or a data frame of pandas or of any library that speaks Arrow.
Data: TypeAlias = str | os.PathLike[str] | Any

# Ten million votes take 0.3 GB, and reading needs several times a file's size.
MAX_UNPACKED_BYTES = 1_000_000_000
PARQUET_MARK, ZIP_MARK = b"PAR1", b"PK\x03\x04"

_TOO_LARGE = "It unpacks to more than the limit of 1 GB. Unpack or split it."
_TABLE_NAME = re.compile(
    r"(?i).+\.(csv|tsv|xlsx|parquet|pq|jsonl?|eval|ann|conll|iob2?|bio)(\.(gz|bz2|xz))?"
)
_ENDINGS = re.compile(
    r"(?i)(\.(csv|tsv|txt|xlsx|parquet|jsonl?|conll|iob|bio|zip|gz))+$"
)
_TOOLS_NAME = re.compile(r"annotations|instances_\w+")
_OWN_TABLE = re.compile(r"(?i)_.+\.(csv|tsv|xlsx|jsonl?)")
_PACKINGS: dict[bytes, tuple[str, Callable[[IO[bytes]], io.BufferedIOBase]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh[1-9]1AY&SY": ("bzip2", bz2.open),
    rb"\xfd7zXZ\x00": ("xz", lzma.open),
}
_BLOCK_BYTES = 1 << 20
_BLANK = '\ufeff \t\r\n\0,;|"'
_N_SNIFFED = 1000
_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Source:
    """One file, a part of one, or a data frame."""

    name: str  # for messages
    path: PurePath
    is_named: bool = True  # by the user, and not found in a folder
    partition: Mapping[str, str] = field(default_factory=dict)  # from folders' names
    archive: zipfile.ZipFile | None = None
    row_groups: Sequence[int] | None = None  # of Parquet
    spans: Sequence[range] | None = None  # of bytes, in text
    has_end: bool = True
    frame: Any = field(default=None, compare=False)
    sheet: str | None = None  # of a workbook
    owner: str | None = None  # the worker, if not the file's name

    @property
    def worker(self) -> str:
        """The id of the worker whose file this is."""
        return self.owner or (self.name if self.is_named else str(self.path))

    @property
    def whole_path(self) -> PurePath:
        """The file's path, as if its archive were a folder."""
        return PurePath((self.archive and self.archive.filename) or "", self.path)

    @contextmanager
    def _open(self) -> Iterator[io.BufferedReader]:
        if self.archive is None:
            with open(self.path, "rb") as file:
                yield file
            return
        try:
            with self.archive.open(self.path.as_posix()) as member:
                yield member  # type: ignore[misc]
        except (zipfile.BadZipFile, zlib.error, RuntimeError, KeyError):
            raise InputError("The archive is damaged or needs a password.") from None

    def read(self) -> bytes:
        """Return the content, unpacked."""
        with self._open() as file:
            if self.spans is not None:
                return b"".join(_read_span(file, span) for span in self.spans)
            head = file.peek(10)
            for mark, (kind, unpack) in _PACKINGS.items():
                if re.match(mark, head):
                    try:
                        return _unpacked(unpack(file))
                    except (OSError, EOFError, zlib.error, lzma.LZMAError):
                        raise InputError(f"The {kind} file is damaged.") from None
            return file.read()


def plain_parts(path: str | PurePath) -> list[str]:
    """Return a path's parts without the endings of tables and archives."""
    return [_ENDINGS.sub("", part) for part in PurePath(path).parts]


def owner_name(path: str | PurePath) -> str:
    """Return the last part of a path that its tool did not choose."""
    path = PurePath(os.path.abspath(path))
    parts = plain_parts(path.parent if path.suffix.lower() == ".ann" else path)
    return next(part for part in parts[::-1] if not _TOOLS_NAME.fullmatch(part))


def source_of(data: Data) -> Source:
    """Return the source that a path or a data frame is."""
    if isinstance(data, str | os.PathLike):
        return Source(os.fspath(data), Path(data))
    if not hasattr(data, "columns") or not hasattr(data, "__arrow_c_stream__"):
        raise InputError(
            f"Expected a path or a data frame, and got {type(data).__name__}. For a "
            "matrix or three arrays, see Votes."
        )
    return Source("data frame", PurePath(), frame=data)


def with_sheets(sources: Sequence[Source], sheets: Sequence[str]) -> list[Source]:
    """Make a source of each sheet that was asked for, in each workbook."""
    if len(sheets := [*dict.fromkeys(sheets)]) < 2:
        return [replace(source, sheet=next(iter(sheets), None)) for source in sources]
    found = []
    for source in sources:
        if source.frame is not None or not source.read().startswith(ZIP_MARK):
            found.append(source)
            continue
        for sheet in sheets:
            owner = sheet if len(sources) == 1 else source.worker
            name = f"{source.name}: {sheet}"
            found.append(replace(source, name=name, sheet=sheet, owner=owner))
    return found


def _read_span(file: IO[bytes], span: range) -> bytes:
    file.seek(span.start)
    return file.read(len(span))


def _unpacked(file: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    while block := file.read(_BLOCK_BYTES):
        content.write(block)
        if content.tell() > MAX_UNPACKED_BYTES:
            raise InputError(_TOO_LARGE)
    return content.getvalue()


def _is_hidden(path: PurePath) -> bool:
    # Spark, Dask and macOS put their own records in files that start with . or _.
    # A person's name may start with _ too.
    parts = path.parts[:-1] if _OWN_TABLE.fullmatch(path.name) else path.parts
    return any(part[0] in "._" for part in parts)


def _head(source: Source) -> str:
    with source._open() as file:
        return file.read(4096).decode(errors="ignore")


def _is_table(source: Source) -> bool:
    """Tell a table by its name or, if that says nothing, by its start."""
    if _TABLE_NAME.fullmatch(source.path.name):
        return True
    if source.path.suffix:
        return source.path.suffix.lower() == ".txt" and is_conll(_head(source))
    return _head(source).lstrip(_BLANK).startswith("{")


def _folder_sources(folder: Path) -> list[Source]:
    files = sorted(f.relative_to(folder) for f in folder.rglob("*") if f.is_file())
    shown = [file for file in files if not _is_hidden(file)]
    found = [Source(f"{folder}: {file}", folder / file, False) for file in shown]
    if any(map(_is_table, found)):  # An archive beside them may hold the same again.
        return found
    return [s for file in found for s in _archive_sources(Path(file.path)) or [file]]


def _archive_sources(path: Path) -> list[Source] | None:
    """Return the files in a ZIP archive, or None for a workbook or any other file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        if file.read(len(ZIP_MARK)) != ZIP_MARK:
            return None
    try:
        archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
    except zipfile.BadZipFile:
        return None
    if {"[Content_Types].xml", "xl/workbook.xml", "mimetype"} & {*archive.namelist()}:
        return None
    if is_eval_log(archive.namelist()):
        return None
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path}: {_TOO_LARGE}")
    archive.filename = str(path)
    members = sorted(PurePath(e.filename) for e in archive.infolist() if not e.is_dir())
    names = {m: f"{path}: {quoted(m, 200)}" for m in members if not _is_hidden(m)}
    return [Source(name, m, False, archive=archive) for m, name in names.items()]


def _with_partitions(sources: list[Source], paths: Sequence[Path]) -> list[Source]:
    """Note the columns that folders such as ``label=cat`` stand for (Hive's layout)."""
    folders = [os.path.abspath(p if p.is_dir() else p.parent) for p in paths]
    try:
        depth = len(Path(os.path.commonpath(folders)).parts)
    except ValueError:  # They are on different drives.
        return sources
    noted = []
    for source in sources:
        parts = source.path.parts
        if source.archive is None:
            parts = Path(os.path.abspath(source.path)).parts[depth:]
        pairs = (part.split("=", 1) for part in parts[:-1] if "=" in part)
        columns = {unquote(k): unquote(v).replace(_NULL, "") for k, v in pairs}
        noted.append(replace(source, partition=columns))
    return noted


def list_sources(
    paths: Sequence[Data], select: Callable[[list[Source]], list[Source]] = list
) -> list[Source]:
    """Replace each folder and archive by its tables, in the order of their names.

    ``select`` may first narrow the files in them to those that hold votes.
    """
    given = [source_of(path) for path in paths]
    if any(source.frame is not None for source in given):
        if len(given) > 1:
            raise InputError("Pass paths, or one data frame: concatenate several.")
        return given
    places = [Path(source.path) for source in given]
    for place in places:
        place.stat()  # A missing file is reported before any is read.
    inner = [_folder_sources(p) if p.is_dir() else _archive_sources(p) for p in places]
    chosen = set(map(id, select([s for found in inner for s in found or ()])))
    sources = []
    for source, found in zip(given, inner, strict=True):
        if found is None:
            sources.append(source)
            continue
        found = [s for s in found if id(s) in chosen] or select(found)
        texts = {
            s.path.with_suffix(".txt") for s in found if s.path.suffix.lower() == ".ann"
        }
        found = [s for s in found if s.path not in texts and s.path.suffix != ".conf"]
        others = [s.path.name for s in found if not _is_table(s)]
        if len(others) == len(found):
            for other in found[:_N_SNIFFED]:
                with about(other.name):
                    check_not_foreign(_head(other))
            kinds = "CSV, TSV, Excel, Parquet, JSON, brat or CoNLL"
            raise InputError(f"{source.name}: It holds no {kinds} file.")
        if others:
            warn(f"Passed over, as not named like tables: {listed(others, 3)}.")
        sources += filter(_is_table, found)
    return _with_partitions(sources, places)
