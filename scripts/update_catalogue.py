"""Writes the catalogue's two tables of limits from litellm's.

pip download --no-deps litellm && python scripts/update_catalogue.py litellm-*.whl
"""

import datetime
import json
import re
import sys
import zipfile
from pathlib import Path

from tokenbudget._models import hosted, limits, models, names

SOURCE = "litellm/model_prices_and_context_window_backup.json"
# The makers' own entries come first. Hosts fill in retired and open models.
MAKERS = "openai text-completion-openai anthropic gemini deepseek mistral moonshot zai dashscope"
CLOUDS = "azure bedrock bedrock_converse vertex_ai-anthropic_models vertex_ai-language-models"
HOSTS = "meta_llama groq azure_ai vercel_ai_gateway deepinfra openrouter"
# litellm gives these models either their input limit or their whole window.
WINDOWS = {272_000: 400_000, 922_000: 1_050_000}
# Models that litellm has dropped, or has yet to list. The newest are from the frameworks' profiles.
UNLISTED = {
    "claude-opus-5-6": [1_000_000, 128_000, None],
    "claude-sonnet-5-6": [1_000_000, 128_000, None],
    "gpt-6.3-astra": [1_050_000, 128_000, 922_000],
    "o1-mini": [128_000, 65_536, None],
    "o1-preview": [128_000, 32_768, None],
    "gemini-1.5-flash": [1_048_576, 8192, None],
    "gemini-2.0-flash": [1_048_576, 8192, None],
    "gemini-2.0-flash-lite": [1_048_576, 8192, None],
    "gpt-3.5-turbo-0613": [4096, 4096, None],
    "gpt-4-32k": [32_768, 4096, None],
}


def limits_of(model, entry):
    size, output = entry.get("max_input_tokens"), entry.get("max_output_tokens")
    if model and model.maker == "openai":
        for input_limit, window in WINDOWS.items():
            if size in (input_limit, window):
                return window, output, input_limit
    return size, output, None


def rows_from(entries, providers):
    """Where entries for one model disagree, the smaller figures stand."""
    found = {}
    for key, entry in entries.items():
        is_text = entry.get("mode") in ("chat", "responses", "completion", "embedding")
        if entry.get("litellm_provider") in providers.split() and is_text and "ft:" not in key:
            name = names.normalised(key.rpartition("/")[2])
            model = name and models.in_a_family(name.model)
            if model and not model.is_ollama and entry.get("max_input_tokens"):
                found.setdefault(model.name, []).append(limits_of(model, entry))
    return {
        name: [min(filter(None, column), default=None) for column in zip(*each, strict=True)]
        for name, each in found.items()
    }


def hosted_lines(entries):
    """A line for each host and set of limits, with the models that have them."""
    found = {}
    for key, entry in entries.items():
        # Azure's entry for gpt-35-turbo is that of a release that it has retired.
        if entry.get("mode") in ("chat", "responses", "embedding") and not re.search(
            "ft:|gpt-35", key
        ):
            prefix = (
                key.partition("/")[0] if "/" in key else entry["litellm_provider"].partition("-")[0]
            )
            name = hosted.last_part(key.lower())
            sizes = limits_of(models.in_a_family(name), entry)
            by_depth = found.setdefault((hosted.host_named(prefix.lower()), name), {})
            by_depth.setdefault(max(key.count("/"), 1), []).append(sizes)
    lines = {}
    for (host, name), by_depth in sorted(found.items()):
        # A host's general entry outranks those for its regions, such as azure/us-gov/gpt-4.1.
        groups = (by_depth[depth] for depth in sorted(by_depth))
        each = max(groups, key=lambda group: any(sizes[0] for sizes in group))
        sizes = (min(filter(None, column), default="") for column in zip(*each, strict=True))
        lines.setdefault(",".join([host, *(str(n and int(n)) for n in sizes)]), []).append(name)
    return [" ".join([numbers, *names]) for numbers, names in lines.items() if names]


def main(wheel):
    with zipfile.ZipFile(wheel) as archive:
        entries = json.loads(archive.read(SOURCE))
    rows = {}
    for providers in (MAKERS, CLOUDS, HOSTS):
        found = rows_from(entries, providers)
        rows = {limits.undated(name): row for name, row in found.items()} | found | rows
    rows = UNLISTED | {
        name: row for name, row in rows.items() if "gpt-35" not in name and models.in_a_family(name)
    }
    release = Path(wheel).name.split("-")[1]
    lines = [
        f"# From litellm {release} (MIT licence, Berri AI), on {datetime.date.today()}.",
        "model,context_window,max_output_tokens,max_input_tokens",
        *(",".join([name, *(str(n or "") for n in rows[name])]) for name in sorted(rows)),
    ]
    Path(limits.TABLE).write_text("\n".join(lines) + "\n", encoding="utf-8")
    header = "# host,context_window,max_output_tokens,max_input_tokens model model ..."
    text = "\n".join([lines[0], header, *hosted_lines(entries)]) + "\n"
    Path(hosted.TABLE).write_text(text, encoding="utf-8")
    newer = sorted(name for name in rows if (model := models.in_a_family(name)) and model.is_newer)
    print(f"Wrote {len(rows)} models.", f"Raise `newest` in families.py for {newer}." * bool(newer))


if __name__ == "__main__":
    main(sys.argv[1])
