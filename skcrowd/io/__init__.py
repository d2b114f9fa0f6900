"""Read votes from spreadsheets and from the exports of labelling platforms."""

from ._cells import NoRowsError as NoRowsError
from ._checks import warn_of_unmatched as warn_of_unmatched
from ._clean import CleanAnswers as CleanAnswers
from ._clean import clean_answers as clean_answers
from ._clean import no_votes as no_votes
from ._comparison_columns import holds_comparisons as holds_comparisons
from ._comparisons import ComparisonFile, read_comparisons
from ._features import read_feature_cells as read_feature_cells
from ._features import read_training_cells as read_training_cells
from ._files import Data as Data
from ._files import Source as Source
from ._files import split_source as split_source
from ._formats import AbsentQuestionError as AbsentQuestionError
from ._formats import Request as Request
from ._item_tables import Gold as Gold
from ._item_tables import id_texts as id_texts
from ._item_tables import read_by_item as read_by_item
from ._item_tables import read_gold as read_gold
from ._job import different_questions as different_questions
from ._job import job_sources as job_sources
from ._job import question_key as question_key
from ._job import read_cells as read_cells
from ._job import read_job as read_job
from ._label_table import label_table as label_table
from ._labels import Label as Label
from ._labels import LabelRules as LabelRules
from ._marks import MarkFile, read_marks, write_marks
from ._marks import mark_kind as mark_kind
from ._marks import read_gold_marks as read_gold_marks
from ._messages import about as about
from ._messages import collected_warnings as collected_warnings
from ._models import ModelFile as ModelFile
from ._models import load_model, save_model
from ._models import model_bytes as model_bytes
from ._models import read_model_file as read_model_file
from ._names import find_column as find_column
from ._names import label_key as label_key
from ._names import matching as matching
from ._names import named_column as named_column
from ._names import usual_names as usual_names
from ._options import Cell as Cell
from ._read import VoteFile, read_questions, read_votes
from ._read import parse_settings as parse_settings
from ._read import vote_file_of as vote_file_of
from ._values import Notation as Notation
from ._values import StrayCellsError as StrayCellsError
from ._values import Values as Values
from ._values import read_dates as read_dates
from ._values import read_numbers as read_numbers
from ._values import usual_mark as usual_mark
from ._write import check_outputs as check_outputs
from ._write import open_output as open_output
from ._write import write_json as write_json
from ._write import write_table as write_table
from ._write_workbook import DropDown as DropDown

# The other names serve the packages below this one.
__all__ = [
    "ComparisonFile",
    "MarkFile",
    "VoteFile",
    "load_model",
    "read_comparisons",
    "read_marks",
    "read_questions",
    "read_votes",
    "save_model",
    "write_marks",
]
