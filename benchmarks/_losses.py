"""The loss of one answer against the right one, written apart from skcrowd's own."""

import re

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import linear_sum_assignment


def zero_one(given, right):
    return given != right


def on_scale(width):
    return lambda given, right: min(abs(given - right) / width, 1)


def _one_minus_f1(n_matched, given, right):
    return 1 - 2 * n_matched / (len(given) + len(right)) if given or right else 0


def spans(given, right):
    return _one_minus_f1(len(given & right), given, right)


def _iou(a, b):
    width, height = (max(min(a[k + 2], b[k + 2]) - max(a[k], b[k]), 0) for k in (0, 1))
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return width * height / (areas - width * height)


def boxes(given, right):
    matches = np.array([_iou(a, b) >= 0.5 for a in given for b in right], int)
    matches = matches.reshape(len(given), len(right))
    n_matched = matches[linear_sum_assignment(matches, maximize=True)].sum()
    return _one_minus_f1(n_matched, given, right)


def words(given, right):
    given, right = (
        re.findall(r"[^\W_]+(?:'[^\W_]+)*", text.lower().replace("\u2019", "'"))
        for text in (given, right)
    )
    return min(Levenshtein.distance(given, right) / max(len(right), 1), 1)
