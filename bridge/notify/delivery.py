"""Hands a digest to SNS or a webhook, within the service's size limit and in a bounded time."""

import html
import json
import re
import time
import uuid

import requests

from bridge.config.aws import own_call, region_in
from bridge.config.notifications import NotificationSettings
from bridge.model import BridgeError
from bridge.notify.digest import Digest

SLACK_BYTES = 3800  # Slack splits a message at about 4,000 characters, which would break its code block.
SNS_BYTES = 250_000  # The limit is 256 KiB.
JSON_BYTES = 250_000
SNS_SUBJECT_LENGTH = 99
ATTEMPTS = 3
PATIENCE_SECONDS = 5.0
PAUSE_SECONDS = 1.0  # Slack takes one message a second.
_PASSING_STATUSES = {429, 500, 502, 503, 504}


def deliver(target: NotificationSettings, digest: Digest) -> None:
    """Raises BridgeError, whose message never holds any part of a webhook's URL."""
    if target.topic:
        _publish(target.topic, digest)
    elif target.type == "slack":
        message = {"text": digest.within(SLACK_BYTES, _slack_text), "unfurl_links": False, "unfurl_media": False}
        _post(target, json.dumps(message))
    else:
        _post(target, digest.within(JSON_BYTES, _json_text))


def _json_text(digest: Digest) -> str:
    return json.dumps(digest.to_json())


def _slack_text(digest: Digest) -> str:
    """A code block stops markup, also in Slack's imitators. Slack still reads <!channel> and links inside one."""
    body = html.escape(digest.text(), quote=False).replace("`", "'")
    return f"{digest.headline}\n```\n{body}\n```"


def _sns_message(digest: Digest) -> str:
    """SNS gives each subscriber the form for its protocol."""
    forms = {"default": _json_text(digest), "email": f"{digest.headline}\n\n{digest.text()}", "sms": digest.headline}
    return json.dumps(forms)


def _publish(topic: str, digest: Digest) -> None:
    message = {
        "Subject": digest.headline[:SNS_SUBJECT_LENGTH],
        "Message": digest.within(SNS_BYTES, _sns_message),
        "MessageStructure": "json",
    }
    if topic.endswith(".fifo"):
        message |= {"MessageGroupId": "atlas-bridge", "MessageDeduplicationId": uuid.uuid4().hex}
    own_call("sns", "Publish", region_in(topic), TopicArn=topic, **message)


def _post(target: NotificationSettings, body: str) -> None:
    """The retries are our own because urllib3's write the URL to the log."""
    for attempt in range(ATTEMPTS):
        time.sleep(PAUSE_SECONDS * attempt)
        try:
            reply = _send(target, body)
        except requests.exceptions.SSLError:
            raise BridgeError("the webhook's TLS failed. For a private CA, set REQUESTS_CA_BUNDLE") from None
        except requests.ReadTimeout:  # Not tried again, since it may have arrived.
            raise BridgeError(f"the webhook did not answer within {PATIENCE_SECONDS:g} s") from None
        except requests.ConnectionError:
            cause = "the webhook cannot be reached"
            continue
        except (requests.RequestException, ValueError) as error:
            raise BridgeError(f"the webhook's url cannot be used ({type(error).__name__})") from None
        if 200 <= reply.status_code < 300:
            return
        # Slack names the cause in words such as channel_is_archived. Any other reply might quote the URL.
        is_cause = target.type == "slack" and re.fullmatch(r"[a-z]{2,12}(_[a-z]{2,12}){1,5}", reply.text)
        cause = f"the webhook answered {reply.status_code}" + (f" {reply.text}" if is_cause else "")
        if reply.status_code not in _PASSING_STATUSES:
            break
    raise BridgeError(cause)


def _send(target: NotificationSettings, body: str) -> requests.Response:
    assert target.url is not None
    headers = {"Content-Type": "application/json", "User-Agent": "atlas-bridge"}
    if target.token:
        headers["Authorization"] = f"Bearer {target.token.get_secret_value()}"
    # A followed redirect would turn the POST into a GET, and then look like success.
    url = target.url.get_secret_value()
    return requests.post(url, body.encode(), headers=headers, timeout=PATIENCE_SECONDS, allow_redirects=False)
