"""Parquet, by pyarrow, a batch of rows at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..._errors import missing_extra, summary
from .base import Complain, Output, Record, Repair

try:
    import pyarrow
    from pyarrow import parquet
except ImportError as error:
    raise missing_extra("parquet", "Reading Parquet") from error

_BATCH_BYTES = 8_000_000
_MOST_BATCH_ROWS = 10_000


class Parquet:
    suffixes: tuple[str, ...] = ("parquet",)

    def __init__(self, path: str, columns: list[str], advance: Callable[[int], None]) -> None:
        with _as_damage():
            self._file = parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
        names, self._advance = self._file.schema_arrow.names, advance
        self._columns = [name for name in names if name in columns] or names
        self._bytes_per_row = os.path.getsize(path) / max(self._file.metadata.num_rows, 1)

    def _batches(self, columns: list[str] | None) -> Iterator[tuple[Any, list[Record]]]:
        facts, done = self._file.metadata, 0
        size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        rows = min(_BATCH_BYTES * facts.num_rows // max(size, 1) + 1, _MOST_BATCH_ROWS)
        with _as_damage():
            for batch in self._file.iter_batches(rows, columns=columns, use_threads=False):
                values = enumerate(batch.select(self._columns).to_pylist(), done + 1)
                yield batch, [Record(number, value, "record") for number, value in values]
                done += len(batch)
                self._advance(int(len(batch) * self._bytes_per_row))

    def records(self, complain: Complain) -> Iterator[Record]:
        return (record for _, records in self._batches(self._columns) for record in records)

    def rewrite(self, out: Output, repair: Repair, complain: Complain) -> None:
        schema = self._file.schema_arrow
        with parquet.ParquetWriter(out.file, schema) as writer:
            for batch, records in self._batches(None):
                values = [*map(repair, records)]
                rows = [
                    (new or old.value, old.value) for new, old in zip(values, records, strict=True)
                ]
                arrays = batch.columns
                for name in self._columns:
                    if any(new[name] is not old[name] for new, old in rows):
                        at = schema.get_field_index(name)
                        arrays[at] = pyarrow.array([new[name] for new, _ in rows], schema.types[at])
                kept = pyarrow.array([value is not None for value in values])
                writer.write_batch(pyarrow.record_batch(arrays, schema=schema).filter(kept))


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except pyarrow.ArrowException as error:
        raise ValueError(f"the Parquet file is damaged ({summary(error)})") from error
