"""Why a document may be refused."""

MAX_UNPACKED_BYTES = 1_000_000_000
TOO_LARGE = "it unpacks to over the limit of 1 GB"
MAX_HTML_CHARS = 50_000_000
ENCRYPTED = "it is encrypted, and needs a password"


class UnreadableError(ValueError):
    """Its message follows the file's name."""
