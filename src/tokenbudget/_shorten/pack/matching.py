"""Ranks the passages of all files together, for a query or by the caller's `score`."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from ..._support.lazy import cached_property
from ..._support.spans import Span
from .. import relevance
from ..condense.packer import Claim
from ..condense.ranked import RankedText
from ..condense.ranking import BudgetShare
from ..condense.shares import README_OPENING, README_OPENING_PARAGRAPHS
from ..file_roles import FileRole
from .layout import FilesLayout
from .overview import FilesRanking

# A passage's score is a sum. Its file gives two shares of the best match: that of the file's best
# passage, and that of its path. Then these are added.
# For the root of its own share. Without the root, a weak match would count for as little as none:
_MATCH_WEIGHT = 1.5
# For a file that the query names as code, as in "sessions.py" or a traceback:
_NAMED_FILE_WEIGHT = 0.25
# For each passage of a class or function that the query names, and twice this if its title does:
_DEFINITION_WEIGHT = 0.5
# For each passage of one whose name has the query's words, times its share of the best such match:
_NAME_WEIGHT = 0.5
_ROLE_WEIGHTS = {
    FileRole.SOURCE: 1.0,
    FileRole.TEST: 0.35,
    FileRole.DOCS: 0.35,
    FileRole.DATA: 0.25,
    FileRole.GENERATED: 0.1,
}
# Data repeats itself, so beside other matches each further passage of one file is worth less.
_DATA_FADE = 0.5
_AS_CODE = re.compile(r"`[^`\n]+`|\b\w+(?:(?:\.\w+)+|\()|\b\w+[A-Z_]\w*")
# It opens its line, but for a few words such as `export async` or `app.send =`. Otherwise minified
# or commented-out code would be read to its end once for each definition.
_DEFINITION = re.compile(
    r"\n(?P<indent>[ \t]{,32})(?:[\w=]\S{,80} ){,4}?"
    r"(?:def|class|function|func|fn|struct|interface) (?:\([^)\n]{,200}\) )?(?P<name>\w+)"
)
# A short question that names one of these wants it as much as the source.
_ASKS_FOR = {
    FileRole.TEST: r"\b(?:tests?|tested|specs?)\b",
    FileRole.DOCS: r"\b(?:docs?|document(?:ed|ation)|manual|guide|readme|changelog)\b",
    FileRole.DATA: r"\b(?:fixtures?|csv|data ?sets?)\b",
}
_SHORT_QUESTION_CHARS = 200
# A passage, or a name, with less than this share of the best score is no match.
_LEAST_SHARE, _LEAST_NAME_SHARE = 0.05, 0.1


class RankedFiles(RankedText):
    ranking: FilesRanking

    @cached_property
    def matches(self) -> list[Span]:
        layout, (_, query, score) = self.ranking, self._focus
        scores = _scores(layout, query) if query else {}
        least = _LEAST_SHARE * max(scores.values(), default=0)
        best = sorted((at for at in scores if scores[at] > least), key=lambda at: -scores[at])
        if not score:
            return [*map(layout.unit, best)]
        # Source comes first where scores tie.
        files = sorted(layout.files, key=lambda file: file.role)
        passages = [at for file in files for at in file.passages]
        places = {at: place for place, at in enumerate(passages)}

        def with_name(place: int) -> str:
            start, end = layout.unit(passages[place])
            return f"{layout.file_at(start).name}\n{layout.shown(start, end)}"

        by_words = [places[at] for at in best] if query else None
        best = relevance.reranked(score, len(passages), with_name, by_words)
        return [layout.unit(passages[place]) for place in best]

    def _outline(self, share: BudgetShare) -> Iterator[Span]:
        if share(self.matches) < 1:
            return super()._outline(share)
        # Only scraps of the budget are left, which would show a line or two of another file.
        layout = self.ranking
        matched = {layout.file_at(start).name for start, _ in self.matches}
        return layout.order_of((file for file in layout.files if file.name in matched), share)

    def _claims(self, share: BudgetShare) -> Iterator[Claim]:
        yield from super()._claims(share)
        # A short question doesn't say what the project is.
        if 0 < len(self._focus.query or "") <= _SHORT_QUESTION_CHARS:
            opening = islice(self.ranking.readme_prose(), README_OPENING_PARAGRAPHS)
            yield Claim(opening, README_OPENING)


def _scores(layout: FilesLayout, query: str) -> dict[int, float]:
    """Each passage's score for the query, by the passage's index."""
    terms = relevance.term_counts(layout.text, layout.edges, query)
    own = relevance.scores_of(terms, layout.edges)
    best = max(own.values(), default=1)
    # A file's units are its passages, its opening and its closing.
    runs = [file.passages for file in layout.files for _ in range(len(file.passages) + 2)]
    matches = relevance.with_neighbours(own, terms, runs)
    as_code = {*re.findall(r"\w+", " ".join(_AS_CODE.findall(query)))}
    by_path = _as_shares(relevance.scores_of_texts([file.name for file in layout.files], query))
    definitions = [*_DEFINITION.finditer(layout.text)]
    defining = _definition_scores(layout, definitions, query, as_code)
    by_name = _name_scores(layout, definitions, query)
    weights, stems = _role_weights(query), Counter(file.stem for file in layout.files)
    scores: dict[int, float] = {}
    for place, file in enumerate(layout.files):
        shared = max((own.get(at, 0) for at in file.passages), default=0) / best
        shared += by_path.get(place, 0)
        if file.stem in as_code and "__init__" not in file.name:
            shared += _NAMED_FILE_WEIGHT / math.sqrt(stems[file.stem])
        passages = file.passages if shared else ()
        alone = [
            _MATCH_WEIGHT * math.sqrt(matches.get(at, 0) / best) + defining[at] + by_name[at]
            for at in passages
        ]
        for at, score in zip(passages, _read_together(alone), strict=True):
            scores[at] = weights[file.role] * (score + shared)
    if any(file.role < FileRole.DATA and scores.get(file.passages.start) for file in layout.files):
        for file in (file for file in layout.files if file.role >= FileRole.DATA):
            best_first = sorted(filter(scores.get, file.passages), key=lambda at: (-scores[at], at))
            scores |= {at: scores[at] * _DATA_FADE**turn for turn, at in enumerate(best_first)}
    return scores


def _read_together(scores: list[float]) -> Iterator[float]:
    """One file's scores, each raised halfway to that of the best passage that it is read with.

    That is one beside it. The first, which has the imports or the title, is read with any.
    """
    for at, score in enumerate(scores):
        yield (score + max(scores[at - 1 : at + 2] if at else scores)) / 2


def _as_shares(scores: dict[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=1)
    return {place: score / best for place, score in scores.items()}


def _definition_scores(
    layout: FilesLayout, definitions: list[re.Match[str]], query: str, as_code: set[str]
) -> dict[int, float]:
    """A name counts for less if it is written as a plain word, or is defined in many places."""
    words, places = {*re.findall(r"\w+", query)}, defaultdict(list)
    title = {*re.findall(r"\w+", query.lstrip().partition("\n")[0])}
    for found in definitions:
        if found["name"] in words:
            places[found["name"], layout.file_at(found.start()).role].append(found)
    scores: dict[int, float] = defaultdict(float)
    for (name, _), alike in places.items():
        weight = _DEFINITION_WEIGHT * (2 if name in title else 1) * (1 if name in as_code else 0.5)
        for at in {at for found in alike for at in _passages_of_block(layout, found)}:
            scores[at] += weight / math.sqrt(len(alike))
    return scores


def _name_scores(
    layout: FilesLayout, definitions: list[re.Match[str]], query: str
) -> dict[int, float]:
    """So "parse the header" finds all of `parse_header`. A passage goes by its best name."""
    names = [*dict.fromkeys(found["name"] for found in definitions)]
    shares = _as_shares(relevance.scores_of_texts(names, query))
    matched = {names[place]: share for place, share in shares.items() if share > _LEAST_NAME_SHARE}
    scores: dict[int, float] = defaultdict(float)
    for found in definitions:
        if share := matched.get(found["name"]):
            for at in _passages_of_block(layout, found):
                scores[at] = max(scores[at], _NAME_WEIGHT * share)
    return scores


def _passages_of_block(layout: FilesLayout, definition: re.Match[str]) -> range:
    """From its line to the next that is indented no deeper. An outline would take far longer."""
    position, indent = definition.start("name"), len(definition["indent"])
    file = layout.file_at(position)
    next_block = re.compile(rf"\n[ \t]{{0,{indent}}}[^\s)\]{{}}#]")
    found = next_block.search(layout.text, position, file.closing[0])
    end = found.start() if found else file.closing[0] - 1
    return range(layout.index_at(position), layout.index_at(end) + 1)


def _role_weights(query: str) -> dict[FileRole, float]:
    short = query if len(query) <= _SHORT_QUESTION_CHARS else ""
    asked = (role for role, words in _ASKS_FOR.items() if re.search(words, short, re.IGNORECASE))
    return _ROLE_WEIGHTS | dict.fromkeys(asked, 1.0)
