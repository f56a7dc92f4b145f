"""A real PostgreSQL on loopback."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import psycopg

from bridge.sandbox.downloads import conda_prefix
from bridge.sandbox.processes import LOOPBACK, free_port, running

PASSWORD = "dummy-pg-password"
_NOBODY = 65534
_AS_NOBODY = f"import os, sys; os.setgid({_NOBODY}); os.setuid({_NOBODY}); os.execv(sys.argv[1], sys.argv[1:])"


class Postgres:
    def __init__(self, port):
        self.port = port

    def connect(self, database="postgres"):
        return psycopg.connect(self.url(database, "postgres"), autocommit=True)

    def run(self, database, script):
        with self.connect(database) as connection:
            connection.execute(script)

    def url(self, database, user=None):
        """By default as the database's reader, who has no grants at all."""
        return f"postgresql://{user or database}:{PASSWORD}@{LOOPBACK}:{self.port}/{database}"

    def new_database(self):
        name = f"db_{uuid4().hex[:10]}"
        self.run("postgres", f"CREATE DATABASE {name}")
        self.run("postgres", f"CREATE USER {name} PASSWORD '{PASSWORD}'")
        return name

    def is_up(self):
        with suppress(psycopg.OperationalError):
            self.connect().close()
            return True
        return False


@contextmanager
def postgres_server(copy_of=None, *, standby=False):
    """With `copy_of`, it starts from a base backup of that server."""
    # PostgreSQL refuses to run as root, no one else can reach root's cache, and conda's build cannot be moved.
    as_root = os.geteuid() == 0
    with patch.dict(os.environ, {"ATLAS_BRIDGE_CACHE": "/var/cache/atlas-bridge"} if as_root else {}):
        prefix = conda_prefix("postgresql-17", ["postgresql=17"])
    launcher = [sys.executable, "-c", _AS_NOBODY] if as_root else []
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        folder = Path(name)
        if as_root:
            os.chown(folder, _NOBODY, _NOBODY)
        (folder / "password").write_text(PASSWORD)
        data = ["-D", folder / "data"]
        login = ["-U", "postgres", "--auth=password", f"--pwfile={folder / 'password'}"]
        create = [*launcher, prefix / "bin/initdb", *data, *login, "--no-sync", "--no-locale", "-E", "UTF8"]
        if copy_of:
            backup = ["-d", copy_of.url("postgres", "postgres"), "--no-sync", "--checkpoint=fast", *["-R"] * standby]
            create = [*launcher, prefix / "bin/pg_basebackup", *data, *backup]
        subprocess.run(create, check=True, stdout=subprocess.DEVNULL, cwd=folder)
        server = Postgres(free_port())
        listen = ["-h", LOOPBACK, "-p", server.port, "-k", "", "-F"]
        with running("PostgreSQL", [*launcher, prefix / "bin/postgres", *data, *listen], folder / "log", server.is_up):
            yield server
