"""Every model that a host lists, with that host's limits. scripts/update_catalogue.py writes it."""

from __future__ import annotations

import os
import re
from functools import cache
from typing import NamedTuple

from .limits import Limits, limits_from

TABLE = os.path.join(os.path.dirname(__file__), "hosted.txt")

# How frameworks spell a host, where litellm spells it otherwise. Hugging Face only routes.
_ALIASES = {
    "bedrock_converse": "bedrock", "cohere_chat": "cohere", "fireworks": "fireworks_ai",
    "together": "together_ai", "grok": "xai", "x_ai": "xai", "vercel": "vercel_ai_gateway",
    "google_interactions": "gemini", "openai_decisions": "openai", "moonshotai": "moonshot",
}  # fmt: skip
# Bedrock's region.
_AFFIXES = re.compile(r"^(?:us|eu|apac|au|jp|ca|global|us-gov)\.(?=\w+\.)")


class Listing(NamedTuple):
    host: str
    #: The last part of the name, without its host, owner or region.
    model: str


@cache
def table() -> dict[str, dict[str, Limits]]:
    """Each model's limits by host."""
    found: dict[str, dict[str, Limits]] = {}
    with open(TABLE, encoding="utf-8") as file:
        for numbers, *names in (line.split() for line in file if not line.startswith("#")):
            host, *sizes = numbers.split(",")
            limits = limits_from(sizes)
            for name in names:
                found.setdefault(name, {})[host] = limits
    return found


@cache
def _hosts() -> frozenset[str]:
    return frozenset(host for hosts in table().values() for host in hosts)


def host_named(prefix: str) -> str:
    prefix = prefix.replace("-", "_")
    return _ALIASES.get(prefix, prefix)


def last_part(name: str) -> str:
    return _AFFIXES.sub("", name.rpartition("/")[2])


def listing_of(spelling: str) -> Listing | None:
    """`None` for what may be a Hub id: `owner/name`, unless that owner is a host that lists it."""
    name = spelling.strip().lower().removeprefix("gateway/")
    found = re.fullmatch(r"@?([\w-]+)([/:])(.+)", name)
    if found is None or ("/" not in name and last_part(name) in table()):
        return None if "/" in name else Listing("", last_part(name))
    host, model = host_named(found[1]), last_part(found[3])
    # A maker may no longer list a model that others still serve, under the maker's name.
    if model not in table() and f"{host}.{model}" in table():
        return Listing(host, f"{host}.{model}")
    is_no_hub_id = host == "xai" or found[2] == ":" or name[0] == "@" or "/" in found[3]
    is_router = host in _hosts() or host in ("huggingface", "google", "google_cloud")
    if host in table().get(model, ()) or (is_no_hub_id and is_router):
        return Listing(host, model)
    return None


def limits_of(listing: Listing) -> Limits:
    """The limits at that host. If it is unknown, the window that most hosts give."""
    by_host = table().get(listing.model, {})
    if (own := by_host.get(listing.host)) and own.context_window:
        return own
    known = sorted(
        (each for each in by_host.values() if each.context_window), key=lambda each: each[0] or 0
    )
    return known[(len(known) - 1) // 2] if known else Limits()
