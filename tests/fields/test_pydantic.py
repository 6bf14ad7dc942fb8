"""JSON text follows Pydantic's own dump: what that hides, masks or renames stays so."""

import dataclasses
import datetime
import decimal
import enum
import json
import sqlite3
import uuid
from contextlib import closing
from typing import Annotated, Any

import numpy
import pydantic
import pytest
from pydantic_ai import messages as pai

from tokenbudget import fit_request

Card = Annotated[str, pydantic.PlainSerializer(lambda n: f"**** {n[-4:]}", when_used="json")]


class User(pydantic.BaseModel, serialize_by_alias=True):
    full_name: str = pydantic.Field("Ada", serialization_alias="fullName")


class Login(User):
    password: str = "hunter2"


class Out(pydantic.BaseModel):
    user: User
    users: list[User]
    cards: list[Card]
    days: dict[datetime.date, int]
    key: pydantic.SecretStr = pydantic.SecretStr("hunter2")
    tiny: float = 1e-7


@pydantic.dataclasses.dataclass
class Wallet:
    cards: list[Card]


def out(size):
    days = {datetime.date.fromordinal(730_000 + n): n for n in range(size)}
    cards = ["4111 1111 1111 1234"] * size
    return Out(user=Login(), users=[Login()] * size, cards=cards, days=days)


@pytest.mark.parametrize("size", [1, 64, 65, 3000])
def test_a_model_that_fits_is_its_dump(tok, size):
    model = out(size)
    assert tok.truncate_json(model, 10**6) == model.model_dump_json()
    assert tok.truncate_json({"a": [model]}, 10**6) == f'{{"a":[{model.model_dump_json()}]}}'


@pytest.mark.parametrize("size", [64, 65])
def test_a_cut_model_holds_nothing_that_its_dump_hides(tok, size):
    for budget in range(30, 1500, 70):
        for data in (out(size), [out(size)], Wallet(out(size).cards)):
            text = tok.truncate_json(data, budget)
            assert json.loads(text)
            assert not any(w in text for w in ("hunter", "4111", "full_name"))


def test_a_shortened_tool_result_hides_the_same():
    content = {"key": pydantic.SecretStr("hunter2"), "out": out(300)}
    messages = [
        pai.ModelRequest([pai.UserPromptPart("Who?")]),
        pai.ModelResponse([pai.ToolCallPart("look", {}, "c")]),
        pai.ModelRequest([pai.ToolReturnPart("look", content, "c")]),
    ]
    fit = fit_request({"model": "gpt-4o", "messages": messages}, 300)
    sent = fit.request["messages"][-1].parts[0].model_response_str()
    assert "**** 1234" in sent
    assert "hunter" not in sent
    assert "4111" not in sent


def test_fit_keeps_every_attribute(tok):
    assert tok.fit({"user": Login(), "days": [out(1).days]}, 99).value["user"] == Login()
    assert tok.truncate_object({"out": out(1)}, 999, render=str)["out"].user.password == "hunter2"


@dataclasses.dataclass
class Link:
    text: str
    next: Any = None


class Node(pydantic.BaseModel):
    text: str
    next: Any = None


@pytest.mark.parametrize("kind", [Link, Node])
@pytest.mark.parametrize("pin", [[], ["**.text"]])
def test_a_cycle_or_too_much_depth_is_located(tok, kind, pin):
    loop, deep = kind(text="a b"), None
    loop.next = loop
    for _ in range(600):
        deep = kind(text="a b", next=deep)
    for data in (loop, deep):
        with pytest.raises(ValueError, match=r"\['next'\].* (contains itself|is nested)"):
            tok.truncate_json({"a": [data]}, 100_000, pin=pin)


def test_a_deep_dataclass_is_never_called_unserialisable(tok):
    deep = None
    for _ in range(300):
        deep = Link("a b", deep)
    with pytest.raises(ValueError, match=r"\['next'\].* nested deeper"):
        tok.truncate_json(deep, 100_000, pin=["**.text"])


class Account(pydantic.BaseModel):
    note: str
    cache: str = pydantic.Field("x y " * 5000, exclude=True)


def test_fit_charges_nothing_for_a_field_that_a_dump_excludes(tok):
    account = Account(note="It rained all day.")
    assert tok.fit({"a": account}, 99).tokens == tok.count(tok.truncate_json(account, 99))
    assert tok.fit({"a": [account]}, 99).value["a"] == [account]
    assert tok.fit(account, 99).value == account


def test_a_template_that_shows_an_excluded_field_still_fits(tok):
    fit = tok.fit(Account(note="Hi"), 50, render=lambda account: account.cache)
    assert 45 < tok.count(fit.text) <= 50


def row_of_sqlite():
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        return database.execute("select 1, 'a'").fetchone()


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (datetime.date(2026, 3, 1), '"2026-03-01"'),
        (datetime.datetime(2026, 3, 1, 9, 30), '"2026-03-01T09:30:00"'),
        (uuid.UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
        (decimal.Decimal("1.50"), '"1.50"'),
        (enum.Enum("State", {"OPEN": "open"}).OPEN, '"open"'),
        (numpy.int64(7), "7"),
        (numpy.array([1, 2]), "[1,2]"),
        (row_of_sqlite(), '[1,"a"]'),
        (Link("a"), '{"text":"a","next":null}'),
        (User(), '{"fullName":"Ada"}'),
    ],
    ids=lambda each: type(each).__name__,
)
def test_fit_and_truncate_json_read_a_value_alike(tok, value, written):
    text = tok.truncate_json({"a": value}, 99)
    assert text == f'{{"a":{written}}}'
    assert tok.fit({"x": {"a": value}}, 99).tokens == tok.count(text)
