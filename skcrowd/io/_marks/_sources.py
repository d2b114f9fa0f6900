"""Read files as one table, or as one platform's annotations."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from ..._utils import arg, listed, quoted
from ...exceptions import InputError
from .._cells import NoRowsError, Table, constant
from .._files import Data, Source, as_list, list_sources, read_content
from .._formats import FILE_NAME
from .._json import Record, records_table
from .._messages import about
from .._names import Hints
from ._annotations import with_ids
from ._base import Options
from ._exports import READERS, Annotation, platform_of

_HEADERS = ["start", "end", "x0", "y0"]
# Offsets count a text's leading blanks.
_VERBATIM = ["text", "sentence", "document"]


@dataclass
class Content:
    """What some files hold: `cells` if the format is "long", or else `annotations`."""

    name: str
    format: str
    cells: pd.DataFrame
    annotations: list[Annotation]
    dropped: Counter[str] = field(default_factory=Counter)


def _format_of(content: Table | list[Record]) -> str:
    if isinstance(content, Table):
        cells = content.cells
        found = platform_of(
            set(cells), lambda key: cells[key].str.startswith("[").all()
        )
    else:
        found = platform_of(
            {key for record in content for key in record},
            lambda key: any(isinstance(record.get(key), list) for record in content),
        )
    return found or "long"


def _cells(content: Table | list[Record], source: Source) -> pd.DataFrame:
    cells = (content if isinstance(content, Table) else records_table(content)).cells
    added = {**source.partition, FILE_NAME: source.worker}
    return cells.assign(**{n: constant(text, len(cells)) for n, text in added.items()})


def read_sources(data: Data | Sequence[Data], options: Options) -> Content:
    """Read every file, and require them to be of one format."""
    if options.format not in ("auto", "long", *READERS):
        raise InputError(
            f"{arg('format')} is {quoted(options.format)}, and spans, boxes and text "
            f"are read from {listed(['long', *READERS])}."
        )
    if not (paths := as_list(data)):
        raise InputError(f"{arg('path')} is an empty list. Pass at least one file.")
    sources = list_sources(paths, list)
    named = [name for name in (options.worker, options.label) if name]
    hints = Hints([*options.item, *named, *_HEADERS], options.item, _VERBATIM)
    formats, frames, annotations, dropped = set(), [], [], Counter[str]()
    for source in sources:
        with about(source.name):
            try:
                content = read_content(source, hints, options.encoding, options.sheet)
            except NoRowsError:
                dropped["empty file"] += 1
                continue
            if not len(content.cells if isinstance(content, Table) else content):
                dropped["empty file"] += 1
                continue
            name = _format_of(content) if options.format == "auto" else options.format
            formats.add(name)
            if isinstance(content, Table):
                dropped.update(content.dropped)
            if name == "long":
                frames.append(_cells(content, source))
                continue
            if isinstance(content, Table):
                content = content.cells.to_dict("records")
            found = list(READERS[name](content, source, options))
            annotations += with_ids(found, source, options)
    name = sources[0].name
    if not formats:
        raise NoRowsError(f"{name}: There are no rows of data.")
    if len(formats) > 1 or len({frozenset(frame) for frame in frames}) > 1:
        raise InputError(
            "The files differ in their format or their columns. Give them the same."
        )
    if len(sources) > 1:
        name += f" and {len(sources) - 1:,} more"
    cells = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()
    return Content(name, formats.pop(), cells, annotations, dropped)
