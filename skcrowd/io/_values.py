"""Read a column of text as numbers, prices, percentages or dates."""

import re
from contextlib import suppress
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import listed, quoted, warn
from ..exceptions import InputError
from ._cells import matches

_BLANK = r"(?i:|n/?a|nan|null|#n/a|\?|-)"
_CURRENCY = r"[A-Z]{0,3}[$£¥€₹₩₽₺₪]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK"
# Other letters are a unit only after a space: 12a, 3rd and 7.png are names.
_UNIT = r"%|°[CF]?|[kcm]?[gm]|m?[ls]|lbs?|h|min|[kKMGT]B?|(?<=\s)[^\W\d_]{1,3}"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+(]?)\s?(?P<prefix>{_CURRENCY})?\s?(?P<inner_sign>[-(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,\s'\u2019]{0,40}[0-9])?\.?)"
    r"(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"\s?(?P<suffix>{_CURRENCY}|{_UNIT})?\)?(?P<last_sign>-?)"
)
# By decimal mark. Groups have three digits or, in India, two before the last three.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}\s'\u2019][0-9]{{2,3}})*"
        rf"[{group}\s'\u2019][0-9]{{3}})(?:[{mark}][0-9]*)?"
    )
    for mark, group in [(".", ","), (",", ".")]
}
_TIME = r"(?:,?[T ]\s?[0-9]{1,2}:[0-9]{2}[-+0-9:. A-Za-z]{0,24})?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"[0-9]{1,2}(?:st|nd|rd|th|\.)?"
_PLAIN_DATE = re.compile(
    rf"(?:[12][0-9]{{3}}(?:[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|-[01][0-9])"
    rf"|(?:[a-z]{{3,9}}, )?(?:{_DAY}[- ]{_MONTH},?[- ](?:[0-9]{{2}}){{1,2}}"
    rf"|{_MONTH} (?:{_DAY},? )?[0-9]{{4}})){_TIME}",
    re.IGNORECASE,
)
_DAY_AND_MONTH = re.compile(
    rf"([0-9]{{1,2}})([-/.])([0-9]{{1,2}})\2(?:[0-9]{{2}}){{1,2}}{_TIME}"
)
# Larger numbers overflow when they are squared and summed to be standardized.
_LARGEST = 1e100
_ROWS_TO_SHOW_MARK = 100


class Notation(TypedDict):
    """How a column writes its values; "" where it does not show or does not matter."""

    convention: str  # the decimal mark, or "day first" or "month first"
    unit: str


class Values(NamedTuple):
    """A column as floats, NaN where it is blank. Dates count days from 1970."""

    numbers: NDArray
    notation: Notation


class StrayCellsError(InputError):
    """Some cells are not of the column's kind; `share` is theirs of the filled ones."""

    def __init__(self, message: str, share: float = 0.0) -> None:
        super().__init__(message)
        self.share = share


def blanked(cells: pd.Series) -> pd.Series:
    """Empty the cells that spell "no value"."""
    return cells.where(~matches(cells, _BLANK), "")


def _refuse_strays(cells: pd.Series, is_read: NDArray, noun: str) -> None:
    is_given = (cells != "").to_numpy(bool)
    strays = cells[is_given & ~is_read]
    if len(strays):
        raise StrayCellsError(
            f"Column {quoted(cells.name)} holds {noun}, but item "
            f"{quoted(strays.index[0])} has {quoted(strays.iloc[0])}. Correct that "
            "cell or empty it.",
            len(strays) / is_given.sum(),
        )


def _as_amount(text: str) -> re.Match[str] | None:
    found = _AMOUNT.fullmatch(text)
    if found is None or text.count("(") != text.count(")"):
        return None
    is_number = any(each.fullmatch(found["digits"]) for each in _DIGITS.values())
    return found if is_number else None


def _decimal_mark(name: object, digits: set[str], unit: str, known: str) -> str:
    """Return the one mark that fits every cell, or "" if it makes no difference."""
    marked = sorted(text for text in digits if "," in text or "." in text)
    if not marked:
        return ""
    misfits = {m: [t for t in marked if not _DIGITS[m].fullmatch(t)] for m in _DIGITS}
    fitting = [mark for mark in misfits if not misfits[mark]]
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise InputError(
            f"Column {quoted(name)} has both {quoted(misfits['.'][0])} and "
            f"{quoted(misfits[','][0])}. Write all its numbers with a decimal point."
        )
    if known or unit in ("$", "£", "¥"):
        return known or "."
    if not re.fullmatch(_CURRENCY, unit) and not any("," in text for text in marked):
        # A program that wrote 12.500 for a decimal would not also write 987.
        if len(marked) < len(digits - {"0"}) and any(t.endswith("0") for t in marked):
            warn(
                f"In column {quoted(name)}, {quoted(marked[0])} is read as a decimal. "
                "If the point marks thousands, remove it."
            )
        return "."
    mark = "comma" if "," in marked[0] else "point"
    raise InputError(
        f"In column {quoted(name)} a {mark} may mark decimals or thousands, as in "
        f"{quoted(marked[0])}. Write the numbers with two decimals, or with no mark."
    )


def _only_unit(name: object, amounts: list[re.Match[str]]) -> str:
    units = {each[end] for each in amounts for end in ("prefix", "suffix") if each[end]}
    # A spreadsheet shows some prices bare; a bare 12 beside 12% or 12k is unclear.
    is_bare = (
        not (each["prefix"] or each["suffix"]) and each["digits"].strip("0.,")
        for each in amounts
    )
    if units and not re.fullmatch(_CURRENCY, min(units)) and any(is_bare):
        units.add("")
    if len(units) > 1:
        raise InputError(
            f"Column {quoted(name)} mixes the units {listed(sorted(units), 4)}. Write "
            "all its numbers in one."
        )
    return units.pop() if units else ""


def _number(amount: re.Match[str], mark: str) -> float:
    digits = re.sub(f"[^0-9{mark}]", "", amount["digits"]).replace(",", ".")
    number = float(digits + (amount["exponent"] or ""))
    signs = amount["sign"] + amount["inner_sign"] + amount["last_sign"]
    number = -number if signs.strip("+") else number
    return number / 100 if amount["suffix"] == "%" else number


def usual_mark(table: pd.DataFrame) -> str:
    """Return the decimal mark of a table's bare numbers, or "" if it is not clear."""
    top = [cells for _, cells in table.head(_ROWS_TO_SHOW_MARK).items() if len(cells)]
    # Before three digits, either mark may set off thousands.
    forms = {mark: f"-?[0-9]+[{mark}]([0-9]{{1,2}}|[0-9]{{4,}})" for mark in ".,"}
    marks = [m for m in forms if any(matches(c, forms[m]).mean() > 0.5 for c in top)]
    return marks[0] if len(marks) == 1 else ""


def _plain_numbers(cells: pd.Series) -> NDArray | None:
    """Read at NumPy's speed what a program wrote, if its decimal mark is clear."""
    dotted = cells[cells.str.contains(".", regex=False)]
    if len(dotted) and dotted.str.fullmatch(r"-?[1-9][0-9]{0,2}\.[0-9]{3}").all():
        return None
    with suppress(ValueError):
        if not cells.str.contains("_", regex=False).any():
            return cells.where(cells != "", "nan").to_numpy(object).astype(float)
    return None


def read_numbers(cells: pd.Series, known: str = "") -> Values:
    """Read numbers, prices or percentages; `known` is the decimal mark, if unclear."""
    cells = blanked(cells).str.replace("\u2212", "-")
    numbers, unit = _plain_numbers(cells), ""
    mark = "." if cells.str.contains(".", regex=False).any() else ""
    if numbers is None:
        amounts = {c: found for c in cells.unique() if (found := _as_amount(c))}
        _refuse_strays(cells, cells.isin(list(amounts)).to_numpy(bool), "numbers")
        unit = _only_unit(cells.name, list(amounts.values()))
        digits = {each["digits"] for each in amounts.values()}
        mark = _decimal_mark(cells.name, digits, unit, known)
        by_text = {text: _number(each, mark or ".") for text, each in amounts.items()}
        numbers = cells.astype(object).map(by_text).to_numpy(float)
    _refuse_strays(cells, np.abs(numbers) < _LARGEST, "numbers")
    return Values(numbers, Notation(convention=mark, unit=unit))


def _date_order(name: object, dates: list[re.Match[str]], known: str) -> str:
    """Return "day first" or "month first", or "" if it makes no difference."""
    day_first = [date[0] for date in dates if int(date[1]) > 12]
    month_first = [date[0] for date in dates if int(date[3]) > 12]
    if day_first and month_first:
        raise InputError(
            f"Column {quoted(name)} has both {quoted(day_first[0])} and "
            f"{quoted(month_first[0])}. Write its dates as year-month-day."
        )
    if day_first or month_first:
        return "day first" if day_first else "month first"
    ambiguous = [date for date in dates if int(date[1]) != int(date[3])]
    if known or not ambiguous:
        return known
    if all(date[2] == "." for date in ambiguous):  # Nobody writes month.day.year.
        return "day first"
    raise InputError(
        f"In column {quoted(name)} the day or the month may come first, as in "
        f"{quoted(ambiguous[0][0])}. Write its dates as year-month-day."
    )


def _days(texts: list[str], day_first: bool) -> dict[str, float]:
    times = pd.to_datetime(
        texts, format="mixed", dayfirst=day_first, utc=True, errors="coerce"
    )
    days = (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
    return dict(zip(texts, days, strict=True))


def read_dates(cells: pd.Series, known: str = "") -> Values:
    """Read dates and times; `known` is the order of day and month, if unclear."""
    cells = blanked(cells)
    texts = list(cells.unique())
    plain = [text for text in texts if _PLAIN_DATE.fullmatch(text)]
    others = [found for text in texts if (found := _DAY_AND_MONTH.fullmatch(text))]
    written = [found[0] for found in others]
    _refuse_strays(cells, cells.isin(plain + written).to_numpy(bool), "dates")
    order = _date_order(cells.name, others, known)
    by_text = _days(plain, False) | _days(written, order == "day first")
    days = cells.astype(object).map(by_text).to_numpy(float)
    _refuse_strays(cells, ~np.isnan(days), "dates")
    return Values(days, Notation(convention=order, unit=""))
