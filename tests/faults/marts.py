"""Three tables downstream of the lake, and the promises on what they may lose."""

from typing import NamedTuple

MARTS = "marts"
SECRET = "FaultSecret"


class Mart(NamedTuple):
    is_view: bool  # Otherwise it is a materialized view, which holds data.
    reads: tuple  # The path of the column that feeds its column `x`.

    @property
    def sql(self):
        database, table, column = self.reads
        return f"SELECT {column} AS x FROM {database}.{table}"


class Marts:
    def __init__(self, random):
        self._random = random
        self.tables = {}

    def change(self, state):
        """Now and then one of them is pointed at another column, most often at a sensitive one."""
        columns = [((*place, name), t.tags | c.tags) for place, t in state.items() for name, c in t.columns.items()]
        for name in ("view", "copy") if columns else ():
            if name not in self.tables or self._random.random() < 0.3:
                weights = [4 if "pii" in tags else 1 for _, tags in columns]
                self.tables[name] = Mart(name == "view", self._random.choices(columns, weights)[0][0])
                self.tables["behind"] = Mart(False, (MARTS, "view", "x"))
        return ", ".join(f"{name} reads {'.'.join(mart.reads)}" for name, mart in self.tables.items())

    def assert_classified(self, now, *, propagates, is_exact):
        """Each has what its input has, and a view has no more, unless it names a column that is not there."""
        for name, mart in self.tables.items():
            has, fed = (SECRET in now.classifications.get(path, ()) for path in ((MARTS, name, "x"), mart.reads))
            fed &= propagates
            assert has >= fed, f"{name} lacks what {mart.reads} has"
            is_traced = mart.reads in now.guids or mart.reads[:2] not in now.guids
            assert not (is_exact and is_traced and mart.is_view and has > fed), f"{name} has what {mart.reads} lacks"


def assert_losses_named(before, now, reports, *, has_one_cause):
    """A run that failed may not have reported all that it did. None stands for one that was killed."""
    changes = (change for report in reports if report for change in report.changes)
    named = {
        (change.scope.database, change.scope.table, *filter(None, [detail.column]), detail.name)
        for change in changes
        for detail in change.details
        if detail[:2] == ("remove", "tag")
    }
    is_complete = all(report and report.exit_status != 1 for report in reports)
    paths = {guid: path for path, guid in now.guids.items()}
    for old_path, guid in before.guids.items():
        path = paths.get(guid)
        for name in before.classifications[old_path].keys() - now.classifications[path].keys() if path else ():
            assert {(*path, name), (*old_path, name)} & named or not is_complete, f"{path} lost {name} unnoticed"
            if has_one_cause and path[0] == MARTS and path[1] != "view":
                origins = before.classifications[old_path][name]
                if guid in origins:  # A record of kept data counts only while the classification is attached.
                    origins = origins - {guid} | before.kept_from.get(guid, {guid})
                untagged = origins & (paths.keys() - now.propagating - {guid})
                assert untagged == origins, f"{path} lost {name}, though its origin was not untagged"
