"""Warnings on the `tokenbudget` logger."""


def warn(message: str, *args: object) -> None:
    import logging  # Several milliseconds of start-up that most programs never need.

    logging.getLogger("tokenbudget").warning(message, *args)
