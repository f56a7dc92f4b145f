"""Kubeflow Pipelines 2, from the database of its ML Metadata store."""

from collections.abc import Sequence

from bridge.common.errors import needs_extra
from bridge.sources.base import Context, Source
from bridge.sources.kubeflow.settings import BaseKubeflowSettings


class KubeflowSettings(BaseKubeflowSettings):
    """In scopes and patterns, `database` means a pipeline."""

    def open(self, context: Context) -> Sequence[Source]:
        with needs_extra("sql"):
            from bridge.sources.kubeflow.source import KubeflowSource
        return [KubeflowSource(self, context)]
