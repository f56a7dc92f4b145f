"""Tries everything that a sync needs, and writes nothing. One failure hides only what depends on it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from bridge.common.errors import SourceError, describe
from bridge.common.text import counted
from bridge.config.lenient import Lenient
from bridge.doctor.checks import RETRY_FOR, Check, tried
from bridge.doctor.messaging import notification_checks, queue_checks
from bridge.doctor.names import name_checks
from bridge.doctor.ranger import ranger_checks
from bridge.doctor.sample import Sample
from bridge.doctor.server import Server
from bridge.doctor.tag_rules import rule_checks
from bridge.sources.base import Probe, Source

__all__ = ["Check", "coverage_checks", "diagnose"]

_DOUBTS = ("No ", "Not tried", "Could not")  # How a probe's remark starts when it passed without proving much.


def diagnose(loaded: Lenient) -> Iterator[Check]:
    config = loaded.config
    for key, error in loaded.unread.items():
        yield Check("config", key, "failed", str(error).rpartition(f"{key}: ")[2], "Set it, or correct the reference.")
    examinations = [_Examination(loaded, key) for key in config.sources]
    sources = [source for examination in examinations for source in examination.sources]
    server = Server(config, has_login=not loaded.lacks("atlas"))
    with ThreadPoolExecutor(8, "doctor") as pool:
        results = pool.map(_Examination.checks, examinations)
        if "atlas.url" not in loaded.unread:
            yield from server.checks(sources)
        for examination, checks in zip(examinations, results, strict=True):
            yield from checks
            for source in examination.sources:
                yield from coverage_checks(source, sources)
            for sample in examination.samples:
                if server.client and server.types:
                    yield from name_checks(sample, sources, server.client, server.types)
    yield from rule_checks(config, server.types, [sample for item in examinations for sample in item.samples])
    yield from ranger_checks(loaded, server, sources)
    if server.client:
        server.client.close()
    yield from queue_checks(loaded)
    yield from notification_checks(loaded)


def coverage_checks(source: Source, sources: Sequence[Source]) -> Iterator[Check]:
    with suppress(SourceError):  # The source's own checks have told why it cannot sign in.
        yield from (_probed(f"sources.{source.name}", probe) for probe in source.coverage(sources))


def _probed(section: str, probe: Probe) -> Check:
    check = tried(section, *probe)
    is_doubt = check.status == "ok" and (check.detail or "").startswith(_DOUBTS)
    return check._replace(status="warning", fix=probe.fix) if is_doubt else check


class _Examination:
    """One source under `sources`."""

    def __init__(self, loaded: Lenient, key: str) -> None:
        config = self._config = loaded.config
        self._section = f"sources.{key}"
        self._checks: list[Check] = []
        self.sources: Sequence[Source] = ()
        self.samples: list[Sample] = []
        settings = config.sources[key]
        if "retry_for" in type(settings).model_fields:
            settings = settings.model_copy(update={"retry_for": RETRY_FOR})
        if not settings.enabled or loaded.lacks(self._section):
            reason = "Its login cannot be read." if settings.enabled else "It has enabled: false."
            self._checks.append(Check(self._section, settings.type, "skipped", reason))
            return
        try:
            self.sources = settings.open(config.context(key))
        except Exception as error:
            fix = f"See docs/sources/{settings.type}.md for the package extra and the settings that it needs."
            self._checks.append(Check(self._section, "set-up", "failed", describe(error), fix))

    def checks(self) -> list[Check]:
        for source in self.sources:
            fix = f"See docs/sources/{source.settings.type}.md for what it needs."
            listing = tried(self._section, "permissions", partial(self._probe, source), fix)
            if listing.status == "failed":
                self._checks.append(listing)
            # Athena would run a query for each database.
            if source.shape and not source.runs_last:
                self._read_sample(source, fix)
        return self._checks or [Check(self._section, "permissions", "ok", "It needs none.")]

    def _probe(self, source: Source) -> None:
        for probe in source.probes():
            self._checks.append(_probed(self._section, probe))

    def _read_sample(self, source: Source, fix: str) -> None:
        sample = Sample(source, self._config.tags)
        sample.read()
        self.samples.append(sample)
        if sample.error:
            self._checks.append(Check(self._section, "read tables", "failed", sample.error, fix))
        elif sample.is_whole and not sample.tables and source.own_shape:
            fix = "Check `include` and `exclude`, and what this login may see."
            self._checks.append(
                Check(self._section, "read tables", "warning", "No table is visible and included.", fix)
            )
        else:
            detail = f"Read {counted(sample.tables, 'table')}{'' if sample.is_whole else ', as a sample'}."
            self._checks.append(Check(self._section, "read tables", "ok", detail))
