"""Says what a file holds, by how it starts or by its suffix."""

from __future__ import annotations

import re

#: Enough for every pattern here.
HEAD_BYTES = 1024

# xopen could tell these itself, but it is slow to import, and takes "BZh…" in a text for bzip2.
_ARCHIVES = {
    "gzip": rb"\x1f\x8b",
    "xz": rb"\xfd7zXZ\0",
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd|P\*M\x18",
}
PDF = "a PDF"
ZIP = "a ZIP archive, as DOCX, XLSX and PPTX files are"
OLE = "an old or encrypted Office file"
PARQUET = "Parquet"
_BINARIES = {
    # Other bytes may come first. Then a line of binary tells it from a text about PDF.
    PDF: rb"(?:\xef\xbb\xbf)?[\s\0]*%PDF-|.{,1000}%PDF-\d\.\d\s+%[\x80-\xff]{4}",
    ZIP: rb"PK\x03\x04",
    OLE: rb"\xd0\xcf\x11\xe0",
    PARQUET: rb"PAR1\x15",
    "a tar archive, which must be unpacked first": rb".{257}ustar[ \0][ 0]",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.{,9}\0|RIFF....WEBP|II\*\0|MM\0\*",
}


ARCHIVE_SUFFIXES = {"gzip": "gz", "xz": "xz", "bzip2": "bz2", "zstd": "zst"}


def archive_kind(head: bytes) -> str | None:
    return next((kind for kind, magic in _ARCHIVES.items() if re.match(magic, head)), None)


def binary_kind(head: bytes) -> str | None:
    """In words for a message, such as "a PDF"."""
    return next((kind for kind, magic in _BINARIES.items() if re.match(magic, head, re.S)), None)


def suffix_of(name: str) -> str:
    """In lower case, and past that of any compression: "csv" for "Fares.CSV.gz"."""
    suffixes = name.lower().rpartition("/")[2].split(".")[1:]
    return next((each for each in suffixes[::-1] if each not in ARCHIVE_SUFFIXES.values()), "")
