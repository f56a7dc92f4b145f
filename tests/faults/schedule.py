"""One seeded schedule: rounds of people's edits, changes at the source, a disturbed run and one more run."""

import threading
from itertools import pairwise
from random import Random

from bridge.atlas.connection import Atlas
from bridge.model import Scope
from bridge.sync import Options, run
from tests.faults import ledger
from tests.faults.lake import COLUMNS, DATABASES, Lake
from tests.faults.snapshot import Snapshot, expected
from tests.faults.worlds import GlueWorld, MemoryWorld
from tests.support.tagsync import Tagsync

EDITS = {
    "HandChecked": lambda atlas, guid, _: atlas.add_classification(guid, "HandChecked"),
    "term HandPicked": lambda atlas, guid, glossary: atlas.add_term(guid, f"{glossary}/HandPicked"),
    "label": lambda atlas, guid, _: atlas.add_label(guid, "gold"),
    "description": lambda atlas, guid, _: atlas.set_user_description(guid, "Checked"),
    "property": lambda atlas, guid, _: atlas.set_properties(guid, {"tier": "1"}),
    "metadata": lambda atlas, guid, _: atlas.set_business_metadata(guid, "Stewardship", {"team": "governance"}),
}


class Schedule:
    """A fault gets this to work with. `states` are those of the lake that Atlas may have seen in this round."""

    def __init__(self, seed, rig, namespace, aws=None):
        self.random = random = Random(seed)
        self.rig, self.namespace, self.aws = rig, namespace, aws
        self.lineage = random.random() < 0.06
        self.glossary = rig.glossary(seed)
        rules = [{"key": "term", "term": self.glossary + "/{value}"}]
        common = {"atlas": rig.settings, "deletes": {"after": "0s"}, "tags": {"rules": rules}}
        self.world = (
            GlueWorld(common, namespace, self.lineage, aws) if aws else MemoryWorld(common, namespace, self.lineage)
        )
        self.lake = Lake(random, renames_tables=not aws, wide=not aws and random.random() < 0.005)
        self.states = [{}]
        self.ledger = {}
        self.dropped_databases = set()
        self.struck = 0  # How often the fault really happened.
        self.before = None  # Atlas at the start of the round.
        self.lock = threading.RLock()

    def play(self, fault):
        self.change()
        if self.random.random() < 0.15:
            self._round(fault)  # The first load is disturbed too.
        else:
            self._recover()
        for _ in range(self.random.choice((1, 1, 1, 1, 1, 2, 3))):
            self.change()
            paths = self.changing()
            for path in self.random.sample(paths, min(2, len(paths))):
                self.edit(path)
            self._round(fault)
        if fault.has_rivals:
            self.states.append(self.lake.untag())
            self.world.publish(self.states[-1])
            self._recover()
        self.rig.proxy.clear()
        databases = [Scope(self.world.key, name, exact=True) for name in DATABASES]
        assert (self.sync(databases, backfill=True) if self.random.random() < 0.7 else self.sync()).exit_status == 0
        assert self.rig.proxy.writes == [], "a run with nothing to do wrote"
        Tagsync(self.rig.topic, self.namespace).assert_in_step()

    def change(self):
        self.states.append(self.lake.change())
        self.world.publish(self.states[-1])
        old, new = ({database for database, _ in state} for state in self.states[-2:])
        self.dropped_databases |= old - new

    def sync(self, scopes=(), connection: Atlas | None = None, **options):
        # The guard has its own tests. On the mock AWS it stays on, since it is what notices a hidden tag key.
        options = Options(allow_deletes=0 if self.aws else 1000, **options)
        return run(self.world.config(), scopes, options, connection or self.rig.connection)

    def as_events(self):
        """The tables of this round by name, as events would give them."""
        places = sorted({place for state in self.states for place in state})
        return [Scope(self.world.key, *place, exact=True) for place in places]

    def changing(self):
        """The tables and columns in Atlas that this round changes or removes."""
        old, new = self.states[0], self.states[-1]
        paths = []
        for place, table in old.items():
            later = new[place].columns if place in new else {}
            columns = [name for name in COLUMNS if name in table.columns and table.columns[name] != later.get(name)]
            paths += [(*place, name) for name in columns] + [place] * (
                place not in new or table.tags != new[place].tags
            )
        return paths

    def edit(self, path):
        """A steward adds something to a table or column as it was at the start of the round."""
        kind = self.random.choice(sorted(EDITS))
        if kind not in self.before.work[path]:
            EDITS[kind](self.rig.steward, self.before.guids[path], self.glossary)
            self.before.work[path].add(kind)
            self.ledger.setdefault(path[:2], {}).setdefault("".join(path[2:]), set()).add(kind)
            self.note(f"steward adds {kind} to {'.'.join(path)}")

    def note(self, text):
        self.lake.story.append(text)

    def _round(self, fault):
        report = fault.disturb(self)
        self.rig.calm()
        self.note(f"-- disturbed run: exit {report and report.exit_status}")
        if fault.is_survived:
            assert report.exit_status == 0, report.to_json()
        if fault.is_noticed and report.exit_status == 0:
            self._assert_converged(Snapshot(self.rig.steward, self.namespace), containers=False)
        elif self.before:
            self._assert_nothing_lost(Snapshot(self.rig.steward, self.namespace))
        if fault.may_change_again and self.random.random() < 0.35:
            self.change()
        elif self.aws:
            self.world.publish(self.states[-1])
        self._recover()

    def _recover(self):
        report = self.sync()
        self.note(f"-- run: {dict(report.counts)}")
        assert report.exit_status == 0, report.to_json()
        now = Snapshot(self.rig.steward, self.namespace)
        assert now.strays == [], "duplicates or orphans"
        self._assert_converged(now)
        self._assert_work_kept(now)
        if self.before:
            self._assert_nothing_lost(now)
        self.before, self.states = now, self.states[-1:]

    def _assert_converged(self, now, containers=True):
        wanted = expected(self.states[-1], self.lineage)
        paths = {path for path in (*wanted, *now.content) if containers or len(path) > 1}
        wrong = {p: (now.content.get(p), wanted.get(p)) for p in paths if now.content.get(p) != wanted.get(p)}
        assert not wrong, f"Atlas differs from a clean load (held, wanted): {wrong}"

    def _assert_work_kept(self, now):
        stepwise = self.ledger
        for old, new in pairwise(self.states):
            stepwise = ledger.carried(stepwise, old, new)
        self.ledger = ledger.certain(stepwise, ledger.carried(self.ledger, self.states[0], self.states[-1]))
        for path, found in now.work.items():
            due = self.ledger.get(path[:2], {}).get("".join(path[2:]), set())
            assert due <= found, f"{path} lost people's work: {due - found}"

    def _assert_nothing_lost(self, now):
        """What the source has had all along keeps its guid and its tags, at every moment."""
        contents = [expected(state, self.lineage) for state in self.states]
        for path in set(contents[0]).intersection(*contents):
            if len(path) < 3 or self._is_one_column(*path):
                assert now.guids.get(path) == self.before.guids[path], f"{path} was deleted"
                due = set.intersection(*(content[path]["marks"] for content in contents))
                assert due <= now.content[path]["marks"], f"{path} lost {due - now.content[path]['marks']}"

    def _is_one_column(self, database, table, name):
        versions = [state[database, table] for state in self.states]
        return len({(v.incarnation, v.columns[name].id, v.columns[name].is_key) for v in versions}) == 1
