"""Lake Formation in moto, which lacks calls, gives the tags of one level at a time, and fails for the untagged."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from bridge.sources.shared.aws import BARE_FAILURE, Aws, AwsError, Json

_NO_SUCH_CALL = "404"

Ask = Callable[..., Json]  # From a kind of resource and its names to the reply of GetResourceLFTags.


class Emulator:
    """Nothing here applies to an endpoint with TLS, and so never to AWS."""

    def __init__(self, aws: Aws) -> None:
        self._aws = aws

    def reply(self, ask: Ask, kind: str, **names: Any) -> Json:
        """The reply as it came, or an empty one for moto's failure."""
        try:
            return ask(kind, **names)
        except AwsError as error:
            if error.code == BARE_FAILURE and self._is_moto:
                return {}
            raise

    def table_reply(self, ask: Ask, database: str, table: str, columns: Sequence[str]) -> Json:
        """The tags of all three levels, which AWS gives in one reply."""
        names = {"DatabaseName": database, "Name": table}
        reply = self.reply(ask, "Table", **names)
        server = reply.get("ResponseMetadata", {}).get("HTTPHeaders", {}).get("server", "")
        may_be_moto = not reply or "amazon.com" in server  # As it signs. This spares other endpoints the question.
        if not (may_be_moto and self._is_moto):
            return reply
        of_columns = ask("TableWithColumns", **names, ColumnNames=list(columns)) if columns else {}
        return {**self.reply(ask, "Database", Name=database), **reply, **of_columns}

    def lacks_call(self, error: AwsError) -> bool:
        return error.code == _NO_SUCH_CALL and self._is_moto

    @cached_property
    def _is_moto(self) -> bool:
        if not self._aws.client("lakeformation").meta.endpoint_url.startswith("http://"):
            return False
        try:
            self._aws.call("lakeformation", "SearchTablesByLFTags", Expression=[{"TagKey": "a", "TagValues": ["a"]}])
        except AwsError as error:
            return error.code == _NO_SUCH_CALL
        return False
