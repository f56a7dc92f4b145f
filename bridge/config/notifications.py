"""The `notifications` section of the config."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from bridge.model.settings import Secret, Settings, Texts, is_resolved, written_as
from bridge.sources.shared.aws import allow

TopicArn = Annotated[
    str,
    written_as(r"arn:[a-z-]+:sns:[a-z\d-]+:\d{12}:[\w-]+(\.fifo)?", "a topic's ARN: arn:aws:sns:REGION:ACCOUNT:NAME"),
]


class NotificationSettings(Settings):
    """One place to send a digest to."""

    type: Literal["sns", "slack", "json"]
    """An SNS topic, a Slack-style incoming webhook, or any URL that takes a POST of JSON."""
    topic: TopicArn | None = None
    """For `sns`: the topic's ARN. Credentials and AWS_ENDPOINT_URL work as in any AWS tool."""
    url: Secret | None = None
    """For `slack` and `json`: the webhook's URL. It is treated as a secret."""
    token: Secret | None = None
    """For `json`: a bearer token to send along."""
    failed: bool = True
    """Notify when a full run fails, is stopped or cannot read a source, with the causes."""
    breaking: bool = True
    """Notify when a table or column is dropped, renamed or retyped, with what is downstream of it."""
    held: bool = True
    """Notify when deletes or removals wait for `--allow-deletes`."""
    classifications: Texts = ()
    """Notify when a sync adds, changes or removes one of these, or a subtype: globs, in any letter case."""

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        needed, unused = ("topic", "url") if self.type == "sns" else ("url", "topic")
        if not getattr(self, needed) or getattr(self, unused):
            raise ValueError(f"type {self.type} needs {needed}, and takes no {unused}")
        if (
            self.url
            and is_resolved(self.url)
            and not re.fullmatch(r"https?://[^\s/?#]+\S*", self.url.get_secret_value())
        ):
            raise ValueError("url must start with https:// or http://, and hold no spaces")
        is_odd = self.token and is_resolved(self.token) and not re.fullmatch(r"[!-~]+", self.token.get_secret_value())
        if is_odd or (self.token and self.type != "json"):
            raise ValueError("token is only for type json, and is one word of ASCII characters")
        if not (self.failed or self.breaking or self.held or self.classifications):
            raise ValueError(
                "it would never send anything: switch on failed, breaking or held, or list classifications"
            )
        return self

    def iam_statements(self) -> list[dict[str, Any]]:
        return [allow(["sns:Publish"], [self.topic])] if self.topic else []
