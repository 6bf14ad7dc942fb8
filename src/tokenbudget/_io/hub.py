"""Reads parts of files on the Hugging Face Hub, and uploads small ones."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from .._errors import HubError, missing_extra, summary
from .._support.forks import within

# A busy Hub is retried after 1, 2 and 4 seconds, or when it says. An unreachable one is not.
_PATIENCE = {
    "timeout": 30,
    "max_retries": 3,
    "retry_on_status_codes": (429, 500, 502, 503, 504),
    "retry_on_exceptions": (),
}
# A name with no owner is more often a typo than a model, so its timeout is shorter.
_TYPO_SECONDS = 5
NO_REPOSITORY = "there is no such repository; for a private one, set HF_TOKEN"
# By class name, so that nothing is imported to explain an error. A gated one is also "not found".
_REFUSALS = {
    "GatedRepoError": "it is gated; accept its terms on the Hub, and set HF_TOKEN",
    "RevisionNotFoundError": "it has no such revision",
    "RepositoryNotFoundError": NO_REPOSITORY,
    "HFValidationError": NO_REPOSITORY,
}


def causes(error: BaseException) -> list[BaseException]:
    """An error and those behind it. transformers wraps the Hub's errors in its own."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain


def refusal(error: BaseException) -> str | None:
    """Why the Hub said no, if it did."""
    found = {type(cause).__name__ for cause in causes(error)}
    return next((reason for name, reason in _REFUSALS.items() if name in found), None)


def unreachable(name: str, revision: str | None) -> Exception | None:
    """Why the Hub gives no answer, if it gives none within `HF_HUB_ETAG_TIMEOUT`.

    Left to find out, transformers would retry each of several files for most of a minute.
    """
    from huggingface_hub import constants, get_session, hf_hub_url

    seconds = constants.HF_HUB_ETAG_TIMEOUT
    seconds = seconds if "/" in name else min(seconds, _TYPO_SECONDS)
    try:
        url = hf_hub_url(name, "tokenizer_config.json", revision=revision)
        within(
            seconds,
            partial(
                _ask, partial(get_session().head, url, timeout=seconds, follow_redirects=False)
            ),
        )
    except Exception as error:  # The client raises its HTTP library's errors too.
        return None if refusal(error) else error
    return None


def _ask(head: Callable[[], Any]) -> None:
    """Retries. If the Hub keeps failing, it is reported as unreachable."""
    for pause in (0, 0.2, 0.8):
        time.sleep(pause)
        if (status := head().status_code) < 500:
            return
    raise ConnectionError(f"the Hub answers with the error {status}")


def is_cached(name: str, revision: str | None) -> bool:
    from huggingface_hub import try_to_load_from_cache

    files = ("tokenizer_config.json", "tokenizer.json", "config.json")
    return any(isinstance(try_to_load_from_cache(name, f, revision=revision), str) for f in files)


class Repository:
    def __init__(self, name: str, revision: str | None, kind: str = "model") -> None:
        try:
            import huggingface_hub.utils
        except ImportError as error:
            raise missing_extra("hf", f"Reading {name!r} from the Hub") from error
        self._hub: Any = huggingface_hub
        self._name = name
        self._where = {"repo_id": name, "repo_type": kind}
        self._revision = revision

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # The client raises its HTTP library's errors too.
            reason = refusal(error) or summary(error)
            raise HubError(f"Cannot {action} {self._name} on the Hub: {reason}") from error

    def head_commit(self) -> str:
        with self._explained("find"):
            return str(self._hub.HfApi().repo_info(**self._where, revision=self._revision).sha)

    def read(self, file: str, size: int, commit: str | None = None) -> bytes | None:
        """At most the first `size` bytes, even from a server that sends more. `None` if absent."""
        utils = self._hub.utils
        with self._explained(f"read {file} of"):
            url = self._hub.hf_hub_url(
                **self._where, filename=file, revision=commit or self._revision
            )
            headers = utils.build_hf_headers() | {"range": f"bytes=0-{size - 1}"}
            with utils.http_stream_backoff(
                "GET", url, headers=headers, follow_redirects=True, **_PATIENCE
            ) as response:
                code = response.headers.get("x-error-code", "EntryNotFound")
                if response.status_code == 404 and code == "EntryNotFound":
                    return None
                if response.status_code == 416:  # An empty file has no first byte.
                    return b""
                utils.hf_raise_for_status(response)
                data = bytearray()
                for block in response.iter_bytes():
                    data += block
                    if len(data) >= size:
                        break
                return bytes(data[:size])

    def upload(self, file: str, data: bytes, parent_commit: str) -> None:
        """The Hub refuses if anyone else has committed since `parent_commit`."""
        with self._explained(f"upload {file} to"):
            self._hub.HfApi().upload_file(
                **self._where,
                path_or_fileobj=data,
                path_in_repo=file,
                revision=self._revision,
                parent_commit=parent_commit,
                commit_message=f"Update {file}",
            )
