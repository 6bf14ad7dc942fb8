"""Why a document may be refused."""

MAX_UNPACKED_BYTES = 1_000_000_000
TOO_LARGE = "it unpacks to over the limit of 1 GB"


class UnreadableError(ValueError):
    """Its message follows the file's name."""
