"""Which tokenizer is cheapest for a text?"""

from ._comparison import Comparison, compare
from ._leaderboard import update_leaderboard

__all__ = ["Comparison", "compare", "update_leaderboard"]
