"""The config of a Kubeflow Pipelines source."""

from collections.abc import Sequence

from bridge.model.errors import needs_extra
from bridge.model.settings import Secret
from bridge.sources.base import Context, Source
from bridge.sources.shared.servers import ServerSettings


class KubeflowSettings(ServerSettings):
    """In scopes and patterns, `database` means a pipeline."""

    url: Secret
    """The ML Metadata database as a SQLAlchemy URL, such as `mysql://reader@mysql.kubeflow/metadb`."""
    password: Secret | None = None
    """In place of a password in the URL, where it would need percent-encoding."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("sql"):
            from bridge.sources.kubeflow.source import KubeflowSource
        return [KubeflowSource(self, context)]
