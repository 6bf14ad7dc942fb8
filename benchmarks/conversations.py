"""How often a long chat's request still holds every turn that answers a question.

A conversation has `id`, `messages` and `questions`, each a `query` and the `needed` indexes.
"""

from statistics import mean

from tokenbudget import fit_request

from .harness import table

BUDGET = 4000
#: The ranking's weights were chosen on this many conversations, from the first.
TUNED = 2
METHODS = {"`recall_tokens=2600`": 2600, "The newest turns alone": None}


def is_answerable(messages: list[dict], question: dict, recall_tokens: int | None) -> bool:
    asked = [*messages, {"role": "user", "content": question["query"]}]
    fit = fit_request({"model": "gpt-4o", "messages": asked}, BUDGET, recall_tokens=recall_tokens)
    sent = "\n".join(message["content"] for message in fit.request["messages"])
    return all(messages[index]["content"] in sent for index in question["needed"])


def conversations(chats: list[dict]) -> None:
    found = [
        [
            [is_answerable(chat["messages"], q, n) for n in METHODS.values()]
            for q in chat["questions"]
        ]
        for chat in chats
    ]
    rows = []
    for name, group in {"Held out": found[TUNED:], "Tuned on": found[:TUNED], "All": found}.items():
        questions = [question for chat in group for question in chat]
        shares = (f"{mean(column):.0%}" for column in zip(*questions, strict=True))
        rows.append([name, str(len(questions)), *shares])
    title = "LoCoMo's questions with every turn of the evidence, at 4,000 tokens"
    table(title, ["Conversations", "Questions", *METHODS], rows)
