"""The sample dbt project on a real PostgreSQL: built by real dbt, or restored from what such a build left.

`python -m tests.support.dbt` records the samples anew.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bridge.sandbox.downloads import cached
from bridge.sandbox.environment import go_offline
from tests.support.postgres import PASSWORD, postgres_server

PACKAGES = ("dbt-core==1.10.23", "dbt-postgres==1.11.0", "openlineage-dbt==1.54.0")
PROJECT = Path(__file__).parents[1] / "sources/dbt/project"
SAMPLES = PROJECT.with_name("samples")
DATABASE, ADDRESS = "dbt_shop", "127.0.0.1:5432"  # As the samples have them.

_TABLES = """
SELECT CASE WHEN relkind = 'v' THEN format('CREATE VIEW %s AS%s', c.oid::regclass, pg_get_viewdef(c.oid))
  ELSE format('CREATE TABLE %s (%s);', c.oid::regclass,
    string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)) END
FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
WHERE relkind IN ('r', 'v') AND relnamespace::regnamespace::text LIKE 'marts%' GROUP BY c.oid ORDER BY c.relname
"""


class Project:
    """A folder with target/manifest.json and events.jsonl, and the database that they describe."""

    def __init__(self, postgres, folder):
        self.postgres, self.folder = postgres, folder
        self.database = postgres.new_database()
        self.manifest, self.events = folder / "target/manifest.json", folder / "events.jsonl"
        self.sql((PROJECT / "raw.sql").read_text())

    def sql(self, script):
        self.postgres.run(self.database, script)

    def build(self):
        shutil.copytree(PROJECT, self.folder, dirs_exist_ok=True)
        self.dbt("build", program="dbt-ol")
        return self

    def dbt(self, *arguments, program="dbt"):
        programs = cached("dbt", " ".join(PACKAGES), _install) / "venv/bin"
        transport = {"type": "file", "log_file_path": str(self.events), "append": True}
        environment = os.environ | {
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": "",
            "PGPORT": str(self.postgres.port),
            "PGDATABASE": self.database,
            "PGPASSWORD": PASSWORD,
            "OPENLINEAGE__TRANSPORT": json.dumps(transport),
        }
        command = [programs / program, *arguments, "--profiles-dir", "."]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def restore(self):
        self.sql((SAMPLES / "tables.sql").read_text())
        self.manifest.parent.mkdir(parents=True)
        for file in (self.manifest, self.events):
            text = (SAMPLES / file.name).read_text().replace(DATABASE, self.database)
            file.write_text(text.replace(ADDRESS, f"127.0.0.1:{self.postgres.port}"))
        return self

    def edit(self, change):
        manifest = json.loads(self.manifest.read_text())
        change(manifest)
        self.manifest.write_text(json.dumps(manifest))

    def record(self):
        """Without dbt's own macros and docs, which are nine tenths of a manifest."""
        self.edit(lambda manifest: manifest.update(macros={}, docs={}))
        for file in (self.manifest, self.events):
            text = file.read_text().replace(self.database, DATABASE).replace(str(self.folder), "/project")
            (SAMPLES / file.name).write_text(re.sub(r"127\.0\.0\.1:\d+", ADDRESS, text).rstrip() + "\n")
        with self.postgres.connect(self.database) as connection:
            tables = [statement for (statement,) in connection.execute(_TABLES)]
        schemas = ["CREATE SCHEMA marts;", "CREATE SCHEMA marts_history;"]
        (SAMPLES / "tables.sql").write_text("\n".join([*schemas, *tables, ""]))


def _install(folder):
    uv, venv = Path(sys.executable).with_name("uv"), folder / "venv"
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", venv / "bin/python", *PACKAGES], check=True)


if __name__ == "__main__":
    go_offline(os.environ)
    with postgres_server() as server, tempfile.TemporaryDirectory() as name:
        Project(server, Path(name)).build().record()
