"""Logs on standard error, as plain text or as JSON lines."""

import json
import logging
import os
import sys
from datetime import UTC, datetime

from bridge.common.secrets import redact
from bridge.common.text import printable
from bridge.model import ConfigError

LEVEL_VARIABLE = "ATLAS_BRIDGE_LOG_LEVEL"
FORMAT_VARIABLE = "ATLAS_BRIDGE_LOG_FORMAT"


def logs_are_json() -> bool:
    return os.environ.get(FORMAT_VARIABLE, "").lower() == "json"


class _Formatter(logging.Formatter):
    """`extra={"fields": {...}}` adds keys to a JSON line."""

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds")
        message = redact(super().format(record))
        if logs_are_json():
            fields = getattr(record, "fields", {})
            return json.dumps({"time": time, "level": record.levelname, "message": message, **fields})
        return f"{time} {record.levelname} {printable(message, lines=bool(record.exc_info))}"


def print_error(message: str) -> None:
    """The error that ends a command. Among JSON logs it is a JSON line too."""
    record = logging.makeLogRecord({"levelname": "ERROR", "msg": message})
    print(
        _Formatter().format(record) if logs_are_json() else f"error: {printable(message, lines=True)}", file=sys.stderr
    )


def log_to_stderr() -> None:
    """Only our own loggers: an SDK's debug output would show credentials and SQL."""
    level = os.environ.get(LEVEL_VARIABLE, "INFO").upper()
    if level not in logging.getLevelNamesMapping():
        raise ConfigError(f"{LEVEL_VARIABLE} must be DEBUG, INFO, WARNING or ERROR")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logger = logging.getLogger("bridge")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)
    logging.getLogger().addHandler(logging.NullHandler())
