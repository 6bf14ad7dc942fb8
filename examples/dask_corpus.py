"""Count and truncate a sharded corpus on a Dask cluster.

    python examples/dask_corpus.py corpus/*.txt --max-tokens 4000 --output short/

A tokenizer pickles as its name, so each worker loads it once and keeps it.
"""

import argparse
from pathlib import Path

from dask.distributed import Client

from tokenbudget import TextTokenizer, get_tokenizer


def shorten_shard(
    shard: Path, tok: TextTokenizer, max_tokens: int, output: Path
) -> tuple[int, int]:
    """Write the shard's first `max_tokens`, and return its count before and after."""
    text = shard.read_text(encoding="utf-8-sig")
    short = tok.truncate(text, max_tokens, boundary="sentence")
    (output / shard.name).write_text(short, encoding="utf-8")
    return tok.count(text), tok.count(short)


def shorten_corpus(
    client: Client, shards: list[Path], tok: TextTokenizer, max_tokens: int, output: Path
) -> tuple[int, int]:
    """The workers must see the same file system."""
    if len({shard.name for shard in shards}) < len(shards):
        raise ValueError("Two shards have the same name, so one would overwrite the other.")
    if any(shard.resolve().parent == output.resolve() for shard in shards):
        raise ValueError("The output folder holds the shards themselves.")
    output.mkdir(parents=True, exist_ok=True)
    options = {"tok": tok, "max_tokens": max_tokens, "output": output}
    counts = client.gather(client.map(shorten_shard, shards, pure=False, **options))
    return sum(before for before, _ in counts), sum(after for _, after in counts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Count and truncate a sharded corpus on Dask.")
    parser.add_argument("shards", nargs="+", type=Path)
    parser.add_argument("--max-tokens", type=int, default=4000)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--scheduler", help="a scheduler's address (default: a local cluster)")
    args = parser.parse_args()
    with Client(args.scheduler) as client:
        totals = shorten_corpus(client, args.shards, get_tokenizer(), args.max_tokens, args.output)
    print("{:,} tokens before, {:,} after".format(*totals))
