"""Decide which sets of votes to make of a question: its classes, or its options."""

from collections.abc import Sequence
from dataclasses import replace

from .._utils import arg, listed, warn
from ..exceptions import InputError
from ._labels import Counts, LabelRules
from ._options import joined_option


def rules_for_one(counts: Counts, rules: LabelRules) -> list[LabelRules]:
    """Return the rules for a lone question, or for each option of a multi-select."""
    if rules.option is not None or (rules.numeric and rules.order is None):
        return [rules]
    selected, several = rules.options(counts)
    if several or (rules.blank == "no" and selected):
        return [replace(rules, option=option) for option in selected]
    return [rules]


def rules_for(
    counts: Counts, rules: LabelRules, options: Sequence[str], is_multiple: bool
) -> list[LabelRules]:
    """Return the rules for each option of a multi-select, or else for the classes.

    What was asked for all the questions of a file applies to those that it fits.
    """
    if rules.numeric and rules.fits_scores(counts):
        return [replace(rules, blank="missing")]
    plain, is_blank_no = replace(rules, numeric=False), rules.blank == "no"
    selected, several = plain.options(counts)
    if not several and (option := joined_option(selected)):
        selected, several = replace(plain, option=option).options(counts)
    has_lists = any(isinstance(cell, str) and cell.startswith("[") for cell in counts)
    asked = [o for o in options if replace(plain, option=o).has_option(counts)]
    if asked or several or (selected and is_multiple) or (has_lists and is_blank_no):
        return [replace(plain, option=option) for option in asked or selected]
    if is_blank_no and len(selected) > 1:
        plain = replace(plain, blank="missing")
        if "" in counts:
            warn(
                "Empty cells are no vote, as no answer selects several of "
                f"{listed(selected, 3)}. For one as yes or no, pass {arg('option')}."
            )
    if rules.order is not None and not plain.fits_order(selected):
        plain = replace(plain, order=None)
    return [plain]


def check_used(
    asked: LabelRules, options: Sequence[str], used: Sequence[LabelRules]
) -> None:
    """Refuse an option, an order or scores that fit no question at all."""
    read = [rules.option for rules in used]
    if absent := [option for option in options if option not in read]:
        raise InputError(f"{arg('option')} is {listed(absent)}, which nobody selected.")
    if asked.order is not None and not any(rules.is_ordered for rules in used):
        raise InputError(f"{arg('order')} lists all the labels of no question.")
    if asked.numeric and asked.order is None and not any(r.numeric for r in used):
        raise InputError(f"With {arg('numeric')}, some question must hold numbers.")
