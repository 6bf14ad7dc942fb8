"""Writes the catalogue's table of limits from litellm's.

pip download --no-deps litellm && python scripts/update_catalogue.py litellm-*.whl
"""

import datetime
import json
import sys
import zipfile
from pathlib import Path

from tokenbudget._catalogue import limits, models, names

SOURCE = "litellm/model_prices_and_context_window_backup.json"
# The makers' own entries come first. Hosts fill in retired and open models.
MAKERS = "openai text-completion-openai anthropic gemini deepseek mistral moonshot zai dashscope"
CLOUDS = "azure bedrock bedrock_converse vertex_ai-anthropic_models vertex_ai-language-models"
HOSTS = "meta_llama groq azure_ai vercel_ai_gateway deepinfra openrouter"
# litellm gives these models either their input limit or their whole window.
WINDOWS = {272_000: 400_000, 922_000: 1_050_000}
# Models that litellm has dropped, but that stored requests still name.
RETIRED = {
    "gemini-1.5-flash": [1_048_576, 8192, None],
    "gemini-2.0-flash": [1_048_576, 8192, None],
    "gemini-2.0-flash-lite": [1_048_576, 8192, None],
    "gpt-3.5-turbo-0613": [4096, 4096, None],
    "gpt-4-32k": [32_768, 4096, None],
}


def limits_of(model, entry):
    size, output = entry["max_input_tokens"], entry.get("max_output_tokens")
    if model.maker == "openai":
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
            model = name and models.find(name.model)
            if model and not model.is_ollama and entry.get("max_input_tokens"):
                found.setdefault(model.name, []).append(limits_of(model, entry))
    return {
        name: [min(filter(None, column), default=None) for column in zip(*each, strict=True)]
        for name, each in found.items()
    }


def main(wheel):
    with zipfile.ZipFile(wheel) as archive:
        entries = json.loads(archive.read(SOURCE))
    rows = {}
    for providers in (MAKERS, CLOUDS, HOSTS):
        found = rows_from(entries, providers)
        rows = {limits.undated(name): row for name, row in found.items()} | found | rows
    rows = RETIRED | {
        name: row for name, row in rows.items() if "gpt-35" not in name and models.find(name)
    }
    release = Path(wheel).name.split("-")[1]
    lines = [
        f"# From litellm {release} (MIT licence, Berri AI), on {datetime.date.today()}.",
        "model,context_window,max_output_tokens,max_input_tokens",
        *(",".join([name, *(str(n or "") for n in rows[name])]) for name in sorted(rows)),
    ]
    Path(limits.TABLE).write_text("\n".join(lines) + "\n", encoding="utf-8")
    newer = sorted(name for name in rows if (model := models.find(name)) and model.is_newer)
    print(f"Wrote {len(rows)} models.", f"Raise `newest` in families.py for {newer}." * bool(newer))


if __name__ == "__main__":
    main(sys.argv[1])
