"""The config of a Kubeflow Pipelines source."""

from bridge.model.settings import Secret
from bridge.sources.shared.servers import ServerSettings


class BaseKubeflowSettings(ServerSettings):
    url: Secret
    """The ML Metadata database as a SQLAlchemy URL, such as `mysql://reader@mysql.kubeflow/metadb`."""
    password: Secret | None = None
    """The password, in place of one in the URL, where it would need percent-encoding."""
