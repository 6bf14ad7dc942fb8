"""Shares a budget among the fields of a prompt, in three steps.

Take `fit({"docs": docs, "log": log, "question": "Why?"}, 1000, render=render)`, where
the log has 5,000 tokens, there are ten documents of 100, and the template adds 48.

1. Choose how each value shrinks (`classifying`, `choosing`). Each value becomes a `Node`, which
   can give it at any cost. The log is condensed, and the list loses items.
2. Share the budget (`prompt`). One number, the tokens above every field's minimum, decides each
   field's share. The smallest shares rise first: at 1,000, the question has its 2 tokens, and the
   documents and the log 499 each. With a `truncate_order`, what is cut last is served first.
3. Count the whole (`fitting`). The draft is rendered and counted, and a search moves that one
   number until the prompt is as large as fits: here to 952.
"""
