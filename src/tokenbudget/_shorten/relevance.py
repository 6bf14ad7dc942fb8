"""Scores passages for a query by their words, in any script, or asks the caller's own `score`.

It is BM25, and only the query's own terms are sought. A word also counts by its opening,
which stands in for a stem in any language. Scripts with no spaces go by runs of characters.
"""

from __future__ import annotations

import math
import re
import string
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, pairwise, product
from typing import Any, NamedTuple

import regex

from .._support import checks
from .options import Focus, Score

_IN_PAIRS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー"
_IN_TRIPLES = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_RUN = regex.compile(
    rf"(?V1)([{_IN_PAIRS}]+)|([{_IN_TRIPLES}]+)"
    rf"|(\p{{N}}+|\p{{Lu}}+(?!\p{{Ll}})|\p{{Lu}}?[[\p{{L}}\p{{M}}]--[\p{{Lu}}{_IN_PAIRS}{_IN_TRIPLES}]]+)"
)
# Question words are ignored. They are rare in code and logs, so BM25 would overrate them.
_STOP_WORDS = frozenset(
    """a about an and are as at be been by can could did do does for from had has have how i in is
    it its me my of on or s should that the their there they this to was we were what when where
    which who whom why will with would you your""".split()
)
_STEM_CHARS = 5
_MOST_TERMS = 400
# From about this length on, reading the text's vocabulary is quicker than a search for each term.
_LONG_QUERY_CHARS = 120
_WITHOUT_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_BLOCK_CHARS = 65_536
# BM25's k1 and b. These and the numbers below were set on the Chroma and XQuAD corpora that the
# retention benchmark doesn't hold out.
_SATURATION, _LENGTH_WEIGHT = 1.2, 0.5
# A passage is also read with this many on each side of it, since an answer seldom repeats all of
# its question's words.
_REACHES = (2, 8)
# The first line of a long query is its title, so each of its words weighs this much more.
_TITLE_WEIGHT = 3
# A passage with less than this share of the best score is no match.
_LEAST_SHARE = 0.1
# A term in a greater share or number of the passages than this says nothing of what is near it.
_COMMON_SHARE, _COMMON_PASSAGES = 0.2, 500
# Beside a query, `score` is given this many at most. A quarter of them are not chosen by words.
_SHORTLIST, _SHORTLIST_BY_WORDS = 256, 192
_SCORE_NOTE = (
    "score is called once, with a list of items or passages, and returns a number for each. "
    'If each item holds its own number, Rule takes the path to it, as in Rule(score="score").'
)


class Term(NamedTuple):
    """A word of the query, or its stem."""

    weight: float
    #: How often each passage has it.
    counts: Counter[int]

    def worth(self, passages: int) -> float:
        """Its weight, times how rare it is among so many passages."""
        holders = len(self.counts)
        return self.weight * math.log(1 + (passages - holders + 0.5) / (holders + 0.5))


def ranked(text: str, edges: Sequence[int], query: str, *, flows: bool) -> list[int]:
    """The passages that match, best first. Each runs from one of the `edges` to the next."""
    scores = _scores(text, edges, query, flows=flows)
    least = _LEAST_SHARE * max(scores.values(), default=0)
    return sorted((i for i in scores if scores[i] > least), key=lambda i: (-scores[i], i))


def ranked_texts(texts: Sequence[str], query: str) -> list[int]:
    """The same for texts that stand alone."""
    return ranked("\n".join(texts), _edges_of(texts), query, flows=False)


def scores_of_texts(texts: Sequence[str], query: str, *, flows: bool = False) -> dict[int, float]:
    return _scores("\n".join(texts), _edges_of(texts), query, flows=flows)


def _scores(text: str, edges: Sequence[int], query: str, *, flows: bool) -> dict[int, float]:
    terms = term_counts(text, edges, query)
    scores, every = scores_of(terms, edges), range(len(edges) - 1)
    return with_neighbours(scores, terms, [every] * len(every)) if flows else scores


def reranked(
    score: Score, size: int, item_at: Callable[[int], Any], by_words: Sequence[int] | None
) -> list[int]:
    """The indexes of `size` items, best first, by one call of the caller's function.

    `by_words` has a query's matches, best first, or is `None` with no query. With a query, the
    function is given only the best matches, and some other items that are spread evenly. The
    matches that it wasn't given follow those that it was.
    """
    given: Sequence[int] = range(size)
    if by_words is not None and size > _SHORTLIST:
        best = {*by_words[:_SHORTLIST_BY_WORDS]}
        others, room = [at for at in given if at not in best], _SHORTLIST - len(best)
        given = sorted(best | {others[turn * len(others) // room] for turn in range(room)})
    order = ranked_by(score, [*map(item_at, given)]) if given else []
    return [*dict.fromkeys(chain(map(given.__getitem__, order), by_words or ()))]


def best_texts(texts: Sequence[str], focus: Focus) -> list[int]:
    """Of texts that stand alone, those that a query or a `score` asks for, best first."""
    by_words = ranked_texts(texts, focus.query) if focus.query else None
    if focus.score:
        return reranked(focus.score, len(texts), texts.__getitem__, by_words)
    return by_words or []


def ranked_by(score: Score, items: list[Any]) -> list[int]:
    """All of the items, best first, by one call of the caller's function."""
    with checks.noting(_SCORE_NOTE):
        answer = score(list(items))
    try:
        scores = [float(each) for each in answer]
    except (TypeError, ValueError) as error:
        raise TypeError(f"score must return one number for each item ({error}).") from error
    if len(scores) != len(items):
        raise ValueError(f"score was given {len(items)} items, and returned {len(scores)} numbers.")
    if any(map(math.isnan, scores)):
        raise ValueError(f"score returned NaN for item {[*map(math.isnan, scores)].index(True)}.")
    return sorted(range(len(items)), key=scores.__getitem__, reverse=True)


def term_counts(text: str, edges: Sequence[int], query: str) -> list[Term]:
    is_long = len(query) > _LONG_QUERY_CHARS
    return _counts_by_vocabulary(text, edges, query) if is_long else [*_counts(text, edges, query)]


def scores_of(terms: Iterable[Term], edges: Sequence[int]) -> dict[int, float]:
    """For the passages that hold a term."""
    size = len(edges) - 1
    usual_chars = max(edges[-1] / max(size, 1), 1)
    scores: dict[int, float] = defaultdict(float)
    for term in terms:
        worth = term.worth(size)
        for index, times in term.counts.items():
            length = (edges[index + 1] - edges[index]) / usual_chars
            scores[index] += worth * _saturated(times / (1 + _LENGTH_WEIGHT * (length - 1)))
    return scores


def with_neighbours(
    own: dict[int, float], terms: Iterable[Term], runs: Sequence[range]
) -> dict[int, float]:
    """The scores once each passage also counts the terms that are near it.

    `runs` has, for each passage, the passages of the same text. No other is its neighbour.
    """
    scores, size = defaultdict(float, own), len(runs)
    most = min(max(_COMMON_SHARE * size, 3), _COMMON_PASSAGES)
    for term, reach in product((term for term in terms if len(term.counts) <= most), _REACHES):
        nearby: dict[int, float] = defaultdict(float)
        for index, times in term.counts.items():
            run = runs[index]
            for other in range(max(index - reach, run.start), min(index + reach + 1, run.stop)):
                nearby[other] += times * (1 - abs(other - index) / (2 * reach + 2))
        worth = term.worth(size)
        for index, amount in nearby.items():
            scores[index] += worth * _saturated(amount)
    return scores


def _counts(text: str, edges: Sequence[int], query: str) -> Iterator[Term]:
    passage_after = partial(bisect_right, edges[1:])
    for weight, positions in _occurrences(text, _folded(text), query):
        yield Term(weight, Counter(map(passage_after, positions)))


def _counts_by_vocabulary(text: str, edges: Sequence[int], query: str) -> list[Term]:
    """For many terms. Each is sought in the text's distinct words, which are far fewer."""

    def passages() -> Iterator[list[bytes]]:
        for start, end in pairwise(edges):
            yield text[start:end].encode(errors="replace").translate(_WITHOUT_PUNCTUATION).split()

    vocabulary = [*{*chain.from_iterable(passages())}]
    words = [word.decode() for word in vocabulary]
    terms: list[Term] = []
    terms_of: dict[bytes, list[Counter[int]]] = defaultdict(list)
    for weight, in_words in _counts("\n".join(words), _edges_of(words), query):
        terms.append(Term(weight, Counter()))
        for word in in_words.elements():
            terms_of[vocabulary[word]].append(terms[-1].counts)
    for index, passage in enumerate(passages()):
        for found, times in Counter(filter(terms_of.__contains__, passage)).items():
            for counts in terms_of[found]:
                counts[index] = counts.get(index, 0) + times
    return terms


def _edges_of(texts: Sequence[str]) -> list[int]:
    """Where each starts, once they are joined by line breaks."""
    return [*accumulate((len(text) + 1 for text in texts), initial=0)]


def _saturated(times: float) -> float:
    return times * (_SATURATION + 1) / (times + _SATURATION)


def _folded(text: str) -> str:
    """In lower case, with every character in its place. Only "İ" would become two.

    It goes by blocks, since `lower` takes twelve bytes of scratch space for each character.
    """
    blocks = (text[at : at + _BLOCK_CHARS] for at in range(0, len(text), _BLOCK_CHARS))
    return "".join(block.replace("İ", "i").lower() for block in blocks)


def telling_words(query: str) -> list[str]:
    """Its terms, in lower case, without question words."""
    return [word for word in chain(*_words_of(query)) if word not in _STOP_WORDS]


def _words_of(query: str) -> tuple[Counter[str], Counter[str]]:
    """Its words, and its runs of characters in scripts with no spaces."""
    words, runs = Counter[str](), Counter[str]()
    for pairs, triples, word in _RUN.findall(query):
        if word:
            words[_folded(word)] += 1
        else:
            run, width = pairs or triples, 2 if pairs else 3
            runs.update(run[at : at + width] for at in range(max(len(run) - width + 1, 1)))
    return words, runs


def _occurrences(text: str, folded: str, query: str) -> Iterator[tuple[float, list[int]]]:
    """Each of the query's terms: its weight, and where it is."""
    words, runs = _words_of(query)
    title = {*chain(*_words_of(query.lstrip().partition("\n")[0]))}
    weights = {
        term: (1 + math.log(times)) * (_TITLE_WEIGHT if term in title else 1)
        for term, times in (words + runs).items()
    }
    for run in [*runs][:_MOST_TERMS]:
        yield weights[run], [found.start() for found in re.finditer(re.escape(run), folded)]
    telling = [word for word in words if word not in _STOP_WORDS]
    for word in (telling if telling or runs else [*words])[:_MOST_TERMS]:
        stem, weight = _stem(word), weights[word]
        found = map(re.Match.start, re.finditer(re.escape(stem), folded))
        starts = [at for at in found if _is_edge(text, at)]
        whole = (at for at in starts if folded.startswith(word, at))
        yield weight, [at for at in whole if _is_edge(text, at + len(word))]
        if len(stem) > 3 and stem.isalpha():
            yield weight, starts
        elif stem.isalpha():  # "key" finds "keys", but not "keyboard".
            ends = ((at, at + len(stem) + folded.startswith("s", at + len(stem))) for at in starts)
            yield weight, [at for at, end in ends if _is_edge(text, end)]


def _stem(word: str) -> str:
    if word.isdigit():
        return word
    is_inflected = len(word) == _STEM_CHARS or (len(word) == 4 and word.endswith("s"))
    return word[:-1] if is_inflected else word[:_STEM_CHARS]


def _is_edge(text: str, position: int) -> bool:
    """Whether a word, or a part of a name such as `parseHTTPConfig2`, starts or ends here."""
    if not 0 < position < len(text):
        return True
    before, after = text[position - 1], text[position]
    if not (before.isalnum() and after.isalnum()) or before.isdigit() != after.isdigit():
        return True
    if after.isupper():
        return not before.isupper() or text[position + 1 : position + 2].islower()
    return before.isascii() != after.isascii() and max(before, after) >= "\u0e00"
