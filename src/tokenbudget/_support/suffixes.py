"""The suffix that says what a file holds."""

ARCHIVE_SUFFIXES = {"gzip": "gz", "xz": "xz", "bzip2": "bz2", "zstd": "zst"}


def suffix_of(name: str) -> str:
    """In lower case, and past that of any compression: "csv" for "Fares.CSV.gz"."""
    suffixes = name.lower().rpartition("/")[2].split(".")[1:]
    return next((each for each in suffixes[::-1] if each not in ARCHIVE_SUFFIXES.values()), "")
