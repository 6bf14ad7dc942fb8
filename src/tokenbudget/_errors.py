"""The library's own exceptions."""

from ._public import public

#: Past this, a `BudgetError` gives a lower bound instead of reading all of a huge input.
EXACT_NEED_TOKENS = 250_000


@public()
class TokenBudgetError(Exception):
    """The base of every error that tokenbudget defines."""


@public()
class BudgetError(TokenBudgetError, ValueError):
    """What must stay needs more tokens than the budget has.

    >>> tok.fit({"a": "one two"}, 1, rules={"a": Rule(pinned=True)})
    Traceback (most recent call last):
    tokenbudget.BudgetError: The budget is 1 tokens, but ... needs at least 2.

    Attributes:
        needed, available: The least that would do, and the budget.
    """

    def __init__(self, needed: int, available: int, what: str = "what must stay") -> None:
        super().__init__(needed, available, what)
        self.needed = needed
        self.available = available

    def __str__(self) -> str:
        needed, available, what = self.args
        return f"The budget is {available} tokens, but {what} needs at least {needed}."


@public()
class InputTooLargeError(TokenBudgetError, ValueError):
    """A stretch with no seam is longer than `max_run_chars`, or an input is past a limit."""


@public()
class MalformedMessageError(TokenBudgetError, ValueError):
    """A message can't be read, or is in an order that no API accepts."""


@public()
class TokenizerLoadError(TokenBudgetError):
    """A tokenizer could not be read, downloaded or used."""


@public()
class UnknownTokenizerError(TokenizerLoadError, ValueError):
    """No encoding, model, path or Hub repository goes by that name."""


@public()
class MissingExtraError(TokenizerLoadError, ImportError):
    """An optional dependency is not installed."""


@public()
class BinaryFileError(TokenBudgetError, ValueError):
    """The file is not text."""


@public()
class HubError(TokenBudgetError, OSError):
    """The Hub could not be reached, or refused."""


@public()
class KeyTypeError(TypeError):
    """A dict has a key that JSON can't hold."""


@public()
class SchemaError(TokenBudgetError, ValueError):
    """A JSON Schema is invalid, or has a part that `generate` can't enforce."""

    def __init__(self, path: str, why: str | None = None) -> None:
        # A pickle gives the whole message as `path`.
        super().__init__(f"schema is invalid or unsupported at {path}: {why}." if why else path)


def run_too_long(max_run_chars: int) -> InputTooLargeError:
    return InputTooLargeError(
        f"The text has over {max_run_chars:,} characters in a row that this tokenizer must read "
        "at once, at up to several hundred bytes of memory each. Raise max_run_chars to allow it."
    )


def missing_extra(extra: str, purpose: str) -> MissingExtraError:
    return MissingExtraError(
        f"{purpose} needs the '{extra}' extra. In a checkout of tokenbudget, run: "
        f'pip install ".[{extra}]" (or pip install "tokenbudget[{extra}] @ git+URL").'
    )


def missing_package(package: str, module: str) -> MissingExtraError:
    return MissingExtraError(f"{module} needs the package {package}. Run: pip install {package}")


def summary(error: BaseException) -> str:
    """One line about another library's error, for use inside our own message."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__
