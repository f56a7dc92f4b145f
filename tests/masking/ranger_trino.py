"""A real Trino with its Ranger plug-in, over the mock Glue and S3. It gets its tags from the stand-in for Admin."""

import tarfile
import time
from contextlib import contextmanager

from bridge.sandbox.downloads import cached, java, maven_artifact
from bridge.sandbox.environment import REGION
from tests.support.ranger_policies import service_policies
from tests.support.trino import serving

VERSION = 476
_ARCHIVE = (
    f"io.trino:trino-server:tar.gz:{VERSION}",
    "cfd5accde17e8ebd251eeeb78aed1f490e77bb3a164d95a0f454bf8a7c1cbd3f",
)
_PLUGINS = ("hive", "iceberg", "ranger")
_POLL_MILLISECONDS = 500
# The plug-in puts a column's name into a mask as it is. This user's mask is a custom one, which quotes the name.
QUOTING_USER = "quoting"
_QUOTING_MASK = """regexp_replace("{col}", '.', '*')"""


class RangerTrino:
    def __init__(self, trino, admin, service):
        self._trino = trino
        self._admin = admin
        self._service = service

    def run(self, sql, user="tests"):
        """The rows, once the plug-in has all that Atlas has sent. With stale tags, a lost mask would go unseen."""
        self._wait_for_tags()
        return self._trino.run(sql, catalog="hive", user=user)[1]

    def _wait_for_tags(self):
        """The plug-in names a version as the last that it knows only after it has put that version to use."""
        version = str(self._admin.tagsync.service_tags(self._service)["tagVersion"])
        deadline = time.monotonic() + 60
        while not any(
            request.path == f"/service/tags/download/{self._service}" and request.query["lastKnownVersion"] == [version]
            for request in reversed(self._admin.server.requests)
        ):
            assert time.monotonic() < deadline, f"Trino's plug-in did not download version {version} of the tags."
            time.sleep(0.1)


@contextmanager
def running_ranger_trino(aws_url, admin, instance):
    """Its catalogs are `hive` and `iceberg`, and its Ranger service is that of `instance`."""
    service = f"{instance}_trino"
    admin.allows_anonymous_downloads = True  # Without Kerberos, this plug-in does not log in.
    admin.policies = _policies
    files = {**_catalogs(aws_url), **_ranger(admin.url, service)}
    with serving(java(25), _install(), _PLUGINS, files) as trino:
        yield RangerTrino(trino, admin, service)


def _install():
    def unpack(folder):
        # All of it is unpacked, since most of each plug-in's jars are hard links to those of another.
        with tarfile.open(maven_artifact(*_ARCHIVE)) as archive:
            archive.extractall(folder, filter="data")

    return cached(f"trino-{VERSION}", _ARCHIVE[1], unpack) / f"trino-server-{VERSION}"


def _policies(service, kind):
    """The usual ones, with quick polling for tags and the mask of `QUOTING_USER`."""
    policies = service_policies(service, kind)
    (enricher,) = policies["tagPolicies"]["serviceDef"]["contextEnrichers"]
    enricher["enricherOptions"]["tagRefresherPollingInterval"] = _POLL_MILLISECONDS
    masks = policies["tagPolicies"]["policies"][0]["dataMaskPolicyItems"]
    custom = {"dataMaskType": "trino:CUSTOM", "valueExpr": _QUOTING_MASK}
    masks.insert(0, {"users": [QUOTING_USER], "accesses": masks[0]["accesses"], "dataMaskInfo": custom})
    return policies


def _ranger(admin_url, service):
    url = f"<property><name>ranger.plugin.trino.policy.rest.url</name><value>{admin_url}</value></property>"
    return {
        "etc/access-control": {
            "access-control.name": "ranger",
            "ranger.service.name": service,
            "ranger.plugin.config.resource": "etc/ranger-trino-security.xml",
        },
        "etc/ranger-trino-security.xml": f"<configuration>{url}</configuration>",
    }


def _catalogs(aws_url):
    aws = {
        "hive.metastore.glue.region": REGION,
        "hive.metastore.glue.endpoint-url": aws_url,
        "hive.metastore.glue.aws-access-key": "testing",
        "hive.metastore.glue.aws-secret-key": "testing",
        "fs.native-s3.enabled": "true",
        "s3.endpoint": aws_url,
        "s3.region": REGION,
        "s3.path-style-access": "true",
        "s3.aws-access-key": "testing",
        "s3.aws-secret-key": "testing",
    }
    return {
        "catalogs/hive": {
            "connector.name": "hive",
            "hive.metastore": "glue",
            "hive.collect-column-statistics-on-write": "false",
            "hive.table-statistics-enabled": "false",
            **aws,
        },
        "catalogs/iceberg": {"connector.name": "iceberg", "iceberg.catalog.type": "glue", **aws},
    }
