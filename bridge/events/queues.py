"""What becomes of each message once its batch has been tried, whichever kind of queue it came from."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from bridge.events.outcomes import Outcome, Verdict
from bridge.events.scopes import follow_ups
from bridge.model import SourceError
from bridge.model.records import NOTHING

log = logging.getLogger("bridge.events")

FIRST_DELAY_SECONDS = 30
LONGEST_DELAY_SECONDS = 900
MOST_ATTEMPTS = 100  # About a day. Only a failure of the message's own is the last straw, never an outage.
CAUSE = "atlasBridgeCause"  # The attribute of a dead letter that says why it is one.
LONGEST_CAUSE = 1000  # Pub/Sub takes 1,024 bytes.


class Message(NamedTuple):
    id: str
    receipt: str
    body: str | bytes
    attempt: int  # 1 on its first delivery; 0 if the queue does not count.
    attributes: Mapping[str, str] = NOTHING
    sent_at: float | None = None


class Queue(Protocol):
    """Each method may raise SourceError."""

    name: str

    def receive(self, wait_seconds: int) -> list[Message]: ...

    def acknowledge(self, messages: Sequence[Message]) -> None: ...

    def hide(self, messages: Sequence[Message], seconds: int) -> None:
        """Have them delivered again after this long."""

    def send(self, bodies: Sequence[str]) -> bool:
        """Add messages. False if this kind of queue takes none from us."""

    def dead_letter(self, message: Message, cause: str) -> bool:
        """Copy it to the dead-letter queue. False if there is none that we can write to."""


class Settled(NamedTuple):
    finished: list[Message]  # To be acknowledged by the caller.
    returned: list[Message]  # They will be delivered again.
    dead_letters: int


def delay_after(attempt: int) -> int:
    return min(LONGEST_DELAY_SECONDS, FIRST_DELAY_SECONDS << min(max(attempt - 1, 0), 10))


def settle(queue: Queue, messages: Sequence[Message], outcomes: Mapping[str, Outcome]) -> Settled:
    """A message is finished only once Atlas, the dead-letter queue or other messages have all that it asked for."""
    finished, dead_letters = [], 0
    delays: defaultdict[int, list[Message]] = defaultdict(list)
    for message in messages:
        outcome = outcomes[message.id]
        is_hopeless = outcome.verdict is Verdict.UNREADABLE or (
            outcome.verdict is Verdict.FAILED and message.attempt >= MOST_ATTEMPTS
        )
        try:
            if outcome.verdict is Verdict.DONE or (outcome.rest and queue.send(follow_ups(outcome.rest))):
                finished.append(message)
                continue
            if is_hopeless and queue.dead_letter(message, _as_attribute(outcome.cause)):
                log.error("Message %s went to the dead-letter queue: %s", message.id, outcome.cause)
                finished.append(message)
                dead_letters += 1
                continue
        except SourceError as error:
            log.error("Message %s stays on %s: %s", message.id, queue.name, error)
        delays[delay_after(message.attempt or MOST_ATTEMPTS)].append(message)
    for seconds, some in delays.items():
        hide(queue, some, seconds)
    return Settled(finished, [message for some in delays.values() for message in some], dead_letters)


def _as_attribute(cause: str) -> str:
    """SQS refuses control characters."""
    return cause.encode("unicode_escape").decode()[:LONGEST_CAUSE]


def hide(queue: Queue, messages: Sequence[Message], seconds: int) -> None:
    """If this fails, the queue's own time-out brings them back."""
    try:
        queue.hide(messages, seconds)
    except SourceError as error:
        log.warning("%s: %s", queue.name, error)
