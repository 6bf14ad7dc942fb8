"""Refuses a pattern whose automaton would be too large, before building it for real.

outlines-core has no limits and can't be interrupted, and `(a|b)*a(a|b){40}` takes all memory. So
a child process, which can be stopped, builds the automaton over a sample of the vocabulary.
"""

from __future__ import annotations

import os
import pickle
import re
import subprocess
import sys

from ._vocabulary import Vocabulary

MAX_TRANSITIONS = 60_000_000
MAX_STATES = 50_000
PROBE_SECONDS = 5

_SAMPLE_EVERY = 128
_PROBE = f"""
import pickle, sys, outlines_core
pattern, sample = pickle.load(sys.stdin.buffer)
tokens = {{data: [i + 1] for i, data in enumerate([*(bytes([b]) for b in range(256)), *sample])}}
table = outlines_core.Index(pattern, outlines_core.Vocabulary(0, tokens)).get_transitions()
print(len(table), {_SAMPLE_EVERY} * sum(token > 256 for row in table.values() for token in row))
"""


def check_size(pattern: str, vocabulary: Vocabulary, name: str) -> None:
    sample = [data for data in vocabulary.ids_by_bytes if len(data) > 1][::_SAMPLE_EVERY]
    advice = "Shorten its bounded repeats (maxLength, maxItems, {n,m}), and rely on max_tokens."
    repeats = re.findall(r"(?<![\\xup])\{(?:\d+,)?(\d+),?\}", pattern)
    if (longest := max(map(int, repeats), default=0)) > MAX_STATES:
        raise ValueError(f"{name} is too large: it repeats something {longest:,} times. {advice}")
    if not sys.executable or getattr(sys, "frozen", False):
        return
    try:
        probe = subprocess.run(
            [sys.executable, "-c", _PROBE],
            input=pickle.dumps((pattern, sample)),
            capture_output=True,
            timeout=PROBE_SECONDS,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    except subprocess.TimeoutExpired:
        probe = None
    except OSError:
        return
    if probe is None or probe.returncode < 0:
        raise ValueError(f"{name} is too large to compile in {PROBE_SECONDS} seconds. {advice}")
    if probe.returncode:
        return  # The real build gives the reason.
    states, transitions = map(int, probe.stdout.split()[-2:])
    if states > MAX_STATES or transitions > MAX_TRANSITIONS:
        raise ValueError(
            f"{name} is too large: {states:,} states and about {transitions:,} transitions, where "
            f"the limits are {MAX_STATES:,} and {MAX_TRANSITIONS:,}. {advice}"
        )
