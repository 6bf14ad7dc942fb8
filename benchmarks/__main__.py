"""Measure tokenbudget and its peers in one run, check that they agree, and print tables."""

import argparse
import os
import platform
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from .accuracy import accuracy
from .harness import Scale
from .offline import fill_tiktoken_cache
from .retention import retention
from .secrets import secrets

if sys.argv[1:2] in (["accuracy"], ["retention"], ["secrets"]):
    # These need none of the peers that the timed suites import.
    if len(sys.argv) != 3:
        raise SystemExit(f"usage: python -m benchmarks {sys.argv[1]} FOLDER")
    measures = {"accuracy": accuracy, "retention": retention, "secrets": secrets}
    raise SystemExit(measures[sys.argv[1]](Path(sys.argv[2])))

from . import agents, budgets, condensing, counting, documents, generation, processes, structure

SUITES = {
    suite.__name__: suite
    for suite in (
        counting.documents,
        counting.hugging_face,
        counting.against_fastokens,
        counting.worst_cases,
        budgets.truncating,
        budgets.chunking,
        structure.structure,
        budgets.structures,
        condensing.condensing,
        agents.agents,
        documents.reading,
        processes.start_up,
        processes.loading,
        processes.long_runs,
        processes.large_file,
        processes.training,
        generation.generation,
    )
}
PACKAGES = (
    "tokenbudget splintr-rs tiktoken tokenizers toktok-rs gigatoken semchunk "
    "semantic-text-splitter chonkie langchain-core outlines-core"
)

parser = argparse.ArgumentParser(
    prog="python -m benchmarks",
    description=__doc__,
    epilog="`accuracy FOLDER` checks request counts against recordings, "
    "`retention FOLDER` what condense keeps of labelled data, "
    "and `secrets FOLDER` what pack masks.",
)
parser.add_argument(
    "suites", nargs="*", metavar="SUITE", help=f"default: all of {', '.join(SUITES)}"
)
parser.add_argument("--tiny", action="store_true", help="a few KB, to check that all of it runs")
args = parser.parse_args()
if unknown := set(args.suites) - set(SUITES):
    parser.error(f"no suite is named {min(unknown)}")

cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
print(f"{cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} cores, Linux.")
versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES.split())
print(f"Python {platform.python_version()}, {versions}.")
with tempfile.TemporaryDirectory() as folder:
    fill_tiktoken_cache(Path(folder))
    for name in args.suites or SUITES:
        SUITES[name](Scale(args.tiny))
