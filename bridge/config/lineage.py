"""The `lineage` section of the config."""

import re
from functools import cached_property

from bridge.model.settings import Namespace, Settings, Texts

_DAY = r"_?(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:_?\d{6})?"
_UUID = r"_[0-9a-f_-]{32,36}"
_COUNT = r"_?\d{6,}"
# These build no table: aws-sdk-pandas reads through the first, and dbt-clickhouse tests the server with the second.
_THROWAWAY = re.compile(r"temp_table_[0-9a-f]{32}|__dbt_exchange_test_\w+", re.IGNORECASE)
_COPIED_OUT = re.compile(r"__dbt_tmp|__tmp_not_partitioned", re.IGNORECASE)


class LineageSettings(Settings):
    """How the table names in lineage are matched to entities."""

    scratch_suffixes: Texts = (
        *("__dbt_tmp", "__dbt_backup", "__dbt_new_data", "__snapshot_upsert"),
        *("__tmp_not_partitioned", "__ha", "__bkp"),
    )
    """A table whose name ends in one of these stands for the table without the suffix. It is synced only if it has a
    tag of its own, or outlives `deletes.after` and has no run id in its name."""
    hook_namespace: Namespace | None = None
    """The namespace in which Atlas's hooks write Hive tables and HDFS paths. By default, that of storage paths."""

    @cached_property
    def _suffix(self) -> str:
        return "|".join(re.escape(suffix) for suffix in self.scratch_suffixes if suffix) or "(?!)"

    @cached_property
    def _scratch(self) -> re.Pattern[str]:
        return re.compile(rf"(?<=\w)(?:(?:{self._suffix})(?:{_UUID}|{_DAY}|{_COUNT})?){{1,3}}(?!\w)", re.IGNORECASE)

    @cached_property
    def _run_id(self) -> re.Pattern[str]:
        return re.compile(rf"({self._suffix})(?:{_UUID}|(?!{_DAY}(?!\d)){_COUNT})(?![0-9a-z])", re.IGNORECASE)

    def without_scratch(self, text: str) -> str:
        """The text with each scratch table's name replaced by that of the table that it builds."""
        return self._scratch.sub("", text)

    def without_run_ids(self, text: str) -> str:
        """The text as it is in every run. A date after a suffix is no run id: people name their backups so."""
        return _THROWAWAY.sub("temp_table", self._run_id.sub(r"\1", text))

    def is_scratch(self, table: str) -> bool:
        return self.is_throwaway(table) or self._scratch.search(table) is not None

    def may_lie_elsewhere(self, table: str) -> bool:
        """Whether dbt may put this scratch table in another database than the table that it builds."""
        return self.is_scratch(table) and _COPIED_OUT.search(table) is not None

    def is_throwaway(self, table: str) -> bool:
        return _THROWAWAY.fullmatch(table) is not None
