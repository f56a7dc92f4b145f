"""Every classification on the tables and columns in scope, and every place where one may be missing."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from bridge.graph.checks_ranger import Survey
from bridge.graph.exposure import Exposure, Labels
from bridge.graph.findings import Finding
from bridge.graph.model import Asset, Attachment
from bridge.graph.provenance import Cause, Provenance
from bridge.graph.reader import GraphReader
from bridge.personal import looks_like
from bridge.state.flows import Gap


class Row(NamedTuple):
    """One classification on one table or column. It has several rows only if it arrives with different values."""

    asset: Asset
    classification: str
    values: Mapping[str, Any]
    causes: Sequence[Cause]
    in_ranger: bool | None  # None if Ranger was not asked, or tagsync does not map the entity's type.


class Audit(NamedTuple):
    tables: int
    rows: list[Row]
    gaps: list[Finding]
    failures: list[str]


class Auditor:
    """Serves one question. With `chosen`, it is only about those classifications, which then count as sensitive."""

    def __init__(
        self, reader: GraphReader, labels: Labels, chosen: frozenset[str] | None, survey: Survey | None
    ) -> None:
        self._reader, self._labels, self._chosen, self._survey = reader, labels, chosen, survey
        self._compared = {subject.entity.guid for subject in survey.subjects} if survey else set()
        self._lacking = {(g.subject.entity.guid, name) for g in (survey.gaps if survey else ()) for name in g.lacking}

    def audit(self, named: Sequence[Asset]) -> Audit:
        """A table stands for itself and its columns. A column has its own rows, but the gaps of its whole table."""
        reader = self._reader
        tables = dict.fromkeys(asset.whole for asset in named)
        guids = {guid for asset in named for guid in (asset.guid, *asset.columns)}
        assets = sorted(map(reader.__getitem__, guids), key=self._order)
        followed = self._labels if self._chosen is None else self._labels._replace(sensitive=self._chosen)
        exposure = Exposure(reader, tables, followed)
        gaps = list(exposure.findings())
        told = {gap.asset.guid for gap in gaps}
        gaps += self._in_lineage(gap for gap in exposure.recorded if gap.target in tables and gap.target not in told)
        gaps += self._personal([asset for asset in assets if asset.table and asset.guid not in told])
        gaps.sort(key=lambda gap: self._order(gap.asset))
        provenance = Provenance(reader, assets)
        rows = [row for asset in assets for row in self._rows(asset, provenance)]
        return Audit(len(tables), rows, [*gaps, *self._missing_in_ranger()], list(provenance.failures.values()))

    def _rows(self, asset: Asset, provenance: Provenance) -> Iterator[Row]:
        alike: defaultdict[tuple[str, str], list[Attachment]] = defaultdict(list)
        for tag in asset.attachments:
            if self._chosen is None or tag.name in self._chosen:
                alike[tag.name, str(sorted(tag.values.items()))].append(tag)
        for (name, _), tags in sorted(alike.items()):
            causes = {cause for tag in tags for cause in provenance.of(asset, tag)}
            ordered = sorted(causes, key=lambda cause: (cause.how == "propagated", cause))
            in_ranger = (asset.guid, name) not in self._lacking if asset.guid in self._compared else None
            yield Row(asset, name, tags[0].values, ordered, in_ranger)

    def _in_lineage(self, recorded: Iterable[Gap]) -> Iterator[Finding]:
        """No sensitive value is known to be exposed in these tables, but no classification can reach them either."""
        for gap in {gap.target: gap for gap in recorded}.values():
            table = self._reader[gap.target]
            if self._labels.cleared.isdisjoint(table.classifications):
                yield Finding("sensitive", table, f"has lineage that is not known in full. {gap.cause}", gap=gap.kind)

    def _personal(self, columns: Collection[Asset]) -> Iterator[Finding]:
        labels = self._labels._replace(sensitive=self._labels.sensitive.union(self._chosen or ()))
        for column in columns:
            table = self._reader[column.whole]
            kind = looks_like(column.name, table.name, column.data_type)
            if kind and not labels.account_for(column, table):
                problem = f"has no sensitive classification, but looks like personal data ({kind})"
                yield Finding("sensitive", column, problem, gap="personal")

    def _missing_in_ranger(self) -> list[Finding]:
        if self._survey is None:
            return []
        gaps = (gap for gap in self._survey.gaps if any(self._chosen is None or n in self._chosen for n in gap.lacking))
        return sorted(map(self._survey.finding, gaps), key=lambda gap: gap.asset.qualified_name)

    def _order(self, asset: Asset) -> tuple[str, bool, str]:
        """A table comes before its columns, and a column before its fields."""
        return self._reader[asset.whole].qualified_name, bool(asset.table), asset.name
