"""CDAP and Cloud Data Fusion pipelines."""

from collections.abc import Sequence

from bridge.sources.base import Context, Source
from bridge.sources.cdap.settings import BaseCdapSettings


class CdapSettings(BaseCdapSettings):
    """`url` is the router's address, without `/v3`. `include` and `exclude` take CDAP's namespaces."""

    def open(self, context: Context) -> Sequence[Source]:
        from bridge.sources.cdap.source import CdapSource

        return [CdapSource(self, context)]
