"""Other engines, for real: a Dask cluster, datasets' process pool and LangChain."""

import os

from examples import dask_corpus
from tokenbudget import get_tokenizer

from .. import texts, zoo

SHARDS = [texts.PROSE[n * 20_000 : (n + 1) * 20_000] + texts.SAMPLE for n in range(12)]


def watch_loads():
    from tokenbudget._engines.sources import Named

    build, Named.loads = Named.build, []
    Named.build = lambda self, **options: Named.loads.append(os.getpid()) or build(self, **options)


def loads():
    from tokenbudget._engines.sources import Named

    return Named.loads


def test_a_dask_cluster_of_two_processes(tmp_path):
    from dask.distributed import Client, LocalCluster

    paths = [tmp_path / f"{n}.txt" for n in range(len(SHARDS))]
    for path, text in zip(paths, SHARDS, strict=True):
        path.write_text(text, encoding="utf-8")
    tok, count = get_tokenizer("gpt-4o"), zoo.counter("o200k_base")
    options = {
        "n_workers": 2,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        client.run(watch_loads)
        totals = dask_corpus.shorten_corpus(client, paths, tok, 300, tmp_path / "out")
        (first,), (second,) = client.run(loads).values()
    assert len({first, second, os.getpid()}) == 3
    short = [tok.truncate(text, 300, boundary="sentence") for text in SHARDS]
    assert totals == (sum(map(count, SHARDS)), sum(map(count, short)))
    assert [(tmp_path / "out" / path.name).read_text(encoding="utf-8") for path in paths] == short


def test_datasets_map_in_two_processes(tok):
    from datasets import Dataset

    tok.count(texts.PROSE)  # The parent has used its pool before the fork.
    rows = [*SHARDS, texts.PROSE]
    counted = Dataset.from_dict({"text": rows}).map(
        lambda batch: {"tokens": tok.count_batch(batch["text"])}, batched=True, num_proc=2
    )
    assert list(counted["tokens"]) == [*map(zoo.counter("cl100k_base"), rows)]


def test_count_as_langchains_length_function(tok):
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    ours, theirs = (
        RecursiveCharacterTextSplitter(
            chunk_size=100, chunk_overlap=10, length_function=length
        ).split_text(SHARDS[0])
        for length in (tok.count, zoo.counter("cl100k_base"))
    )
    assert ours == theirs
    assert len(ours) > 10
