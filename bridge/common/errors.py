"""Errors whose message is fit to show to a user."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from bridge.common.secrets import redact

MOST_CHOICES_LISTED = 30


class BridgeError(Exception):
    """Something failed for a cause that the message names. The message holds no secret."""

    def __init__(self, message: str) -> None:
        super().__init__(redact(message))


class ConfigError(BridgeError):
    """The config or the usage is wrong: exit status 2."""


class SourceError(BridgeError):
    """A source could not be read: denied, throttled or unreachable. It never means that something is gone."""


class NotGranted(SourceError):
    """The source denies a name that may be gone or hidden. Trying again cannot help, so an event about it is done."""


class UnreadableTarget(SourceError):
    """What a link points to cannot be read. That is its owner's doing, so it is a warning and no failure."""


def describe(error: Exception) -> str:
    """The cause of a failure, safe for a log or a report."""
    return str(error) if isinstance(error, BridgeError) else redact(f"{type(error).__name__}: {error}")


def root_cause(error: BaseException) -> str:
    """What the system said, without the layers that a library wrapped around it."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(
            f"This needs the '{extra}' extra ({error.name} is not installed). "
            f"In the atlas-bridge checkout, run: pip install '.[{extra}]'"
        ) from error


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest choice and, if they are few, all of them."""
    known = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), known, n=1)
    guess = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    return guess + (f" Allowed: {', '.join(known.values())}." if 0 < len(known) <= MOST_CHOICES_LISTED else "")
