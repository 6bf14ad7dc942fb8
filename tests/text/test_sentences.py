"""A false end is worse than a missed one. Each `|` is a true end."""

import pytest

from tokenbudget._outline import boundaries


@pytest.mark.parametrize(
    "marked",
    [
        "Well, wait . . . What was that? |Nothing.",
        "He wrote that the ferry [...] Left at six (…) Or so [. . .] He said. |We left.",
        "Buy: 1. Eggs 2. Milk 3. Bread. |Then go.",
        "1.) Eggs 2.) Milk",
        "a. The first item b. The second item iii. The third",
        "• 7. The first item • 8. The second item ⁃9. The third",
        "We climbed Mt. Fuji with Gen. Lee. |It is N°. 12 on the list.",
        "他读了《你好！世界》这本书。|我没有。",
        "It was in 1990. |We had 2. |Then it rained . |We left.",
    ],
)
def test_only_true_ends_are_found(marked):
    text = marked.replace("|", "")
    ends = [end for _, end in boundaries.following(text, "sentence", 0, len(text))]
    starts = [0, *ends[:-1]]
    assert "|".join(filter(None, map(text.__getitem__, map(slice, starts, ends)))) == marked
