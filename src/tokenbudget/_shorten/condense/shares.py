"""The share of a budget that each kind of range is sure of, whatever a query matches."""

from typing import NamedTuple


class Shares(NamedTuple):
    """A query's matches are sure of the rest. What one doesn't use goes to the others."""

    #: For failures, and the lines or rows that are unlike the rest.
    standing_out: float
    #: For the format's own order, which also gets what the matches leave.
    outline: float


SHARES = {
    "log": Shares(standing_out=2 / 3, outline=0),
    "diff": Shares(standing_out=0.1, outline=2 / 3),
    "other": Shares(standing_out=0.1, outline=0),
}

#: For the last sentences of a document that is a field of a prompt, and how many those are.
ENDING, ENDING_UNITS = 0.1, 3

#: In a pack, for the README's prose, and for the first turn of one file's outline.
README, ONE_OUTLINE = 0.1, 0.03
#: Beside a short question, for the README's first paragraphs, and how many those are.
README_OPENING, README_OPENING_PARAGRAPHS = 0.03, 2
