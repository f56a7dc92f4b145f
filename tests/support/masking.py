"""Asks Ranger's real policy engine whether a column is masked, given the tags that the model of tagsync holds."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from bridge.sandbox.downloads import cached, java, maven_classpath
from tests.support.ranger_policies import LIBRARY, service_policies
from tests.support.tagsync_mapping import MAPPED_TYPES

_SOURCE = Path(__file__).with_name("MaskingVerdicts.java")


class Masking:
    """A column is named as a query names it, without quotes. Its own name may hold dots."""

    def __init__(self, engine, tagsync):
        self._engine = engine
        self._tagsync = tagsync

    def hive(self, namespace, column):
        """`column` is `db.table.column`."""
        return self._is_masked("hive", namespace, column)

    def trino(self, instance, column):
        """`column` is `catalog.db.table.column`."""
        return self._is_masked("trino", instance, column)

    def _is_masked(self, kind, cluster, column):
        service, (_, levels) = f"{cluster}_{kind}", MAPPED_TYPES[f"{kind}_column"]
        resource = dict(zip(levels, column.split(".", len(levels) - 1), strict=True))
        return self._engine.is_masked(service_policies(service, kind), self._tagsync.service_tags(service), resource)


class PolicyEngine:
    def __init__(self, process, log):
        self._process = process
        self._log = log

    def is_masked(self, policies, tags, column):
        print(json.dumps({"policies": policies, "tags": tags, "column": column}), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline().strip()
        assert answer in {"true", "false"}, f"Ranger's engine gave no verdict: {answer}\n{self._log.read_text()}"
        return answer == "true"


@contextmanager
def running_engine():
    program, jars = java(11), f"{maven_classpath(LIBRARY)[0].parent}/*"

    def build(folder):
        subprocess.run([program.with_name("javac"), "-proc:none", "-cp", jars, "-d", folder, _SOURCE], check=True)

    classes = cached("masking-verdicts", LIBRARY + _SOURCE.read_text(), build)
    flags = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command = [program, *flags, "-cp", f"{classes}{os.pathsep}{jars}", _SOURCE.stem]
    with (
        tempfile.NamedTemporaryFile(prefix="ranger-") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            yield PolicyEngine(process, Path(log.name))
        finally:
            process.kill()
