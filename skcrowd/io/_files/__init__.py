"""From bytes to cells: files of any kind, as tables of text or as JSON values."""

from .._cells import NoRowsError as NoRowsError
from .._cells import Table as Table
from .._cells import as_text as as_text
from .._cells import constant as constant
from .._cells import is_filled as is_filled
from .._cells import matches as matches
from .._cells import text_column as text_column
from .._json import JSONValue as JSONValue
from .._json import Record as Record
from .._json import parse_cell as parse_cell
from .._json import records_table as records_table
from .._messages import about as about
from ._content import read_content as read_content
from ._content import read_table as read_table
from ._frames import has_booleans as has_booleans
from ._sources import Data as Data
from ._sources import Source as Source
from ._sources import as_list as as_list
from ._sources import list_sources as list_sources
from ._sources import source_of as source_of
from ._split import split_source as split_source
from ._workbook import sheet_tables as sheet_tables
