"""One seeded schedule: rounds of people's edits, changes at the source, a disturbed run and one more run."""

import threading
from itertools import pairwise
from random import Random

from bridge.atlas.connection import Atlas
from bridge.model import Scope
from bridge.sync import Options, run
from tests.faults import ledger
from tests.faults.lake import COLUMNS, DATABASES, Lake
from tests.faults.marts import MARTS, SECRET, Marts, assert_losses_named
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


MOST_ROUNDS = 40  # Rounds go on until the fault has struck.


class Schedule:
    """A fault gets this to work with. `states` are those of the lake that Atlas may have seen in this round."""

    def __init__(self, seed, rig, namespace, aws=None, *, with_marts=False):
        self.random = random = Random(seed)
        self.rig, self.namespace, self.aws = rig, namespace, aws
        self.lineage = random.random() < 0.06
        self.glossary = rig.glossary(seed)
        self.marts = Marts(random) if with_marts else None
        self.rule = {"key": "pii", "classification": SECRET, "propagate": True}
        common = {"atlas": rig.settings, "deletes": {"after": "0s"}, "tags": self._tags(*[self.rule] * with_marts)}
        settings = common, namespace, self.lineage, self.marts
        self.world = GlueWorld(*settings, aws) if aws else MemoryWorld(*settings)
        self.lake = Lake(random, renames_tables=not aws, wide=not aws and random.random() < 0.005)
        if with_marts:
            self.lake.tables[min(self.lake.tables)].columns["a"].tags["pii"] = "email"
        self.reports = []  # Of the runs since `seen`.
        self.seen = None  # Atlas at the last look.
        self.has_rivals = False
        self.states = [{}]
        self.ledger = {}
        self.dropped_databases = set()
        self.struck = 0  # How often the fault really happened.
        self.before = None  # Atlas at the start of the round.
        self.lock = threading.RLock()

    def _tags(self, *rules):
        return {"define": {SECRET: {}}, "rules": [{"key": "term", "term": self.glossary + "/{value}"}, *rules]}

    def play(self, fault):
        self.has_rivals = fault.has_rivals
        self.change()
        if self.random.random() < 0.15:
            self._round(fault)  # The first load is disturbed too.
        else:
            self._recover()
        rounds = self.random.choice((1, 1, 1, 1, 1, 2, 3))
        for number in range(MOST_ROUNDS):
            if number >= rounds and self.struck:
                break
            if self.marts and number < rounds:
                self.random.choice((self._mistype_the_rule, self._change_the_rule, self._untag_by_hand))()
            self.change()
            paths = self.changing()
            for path in self.random.sample(paths, min(2, len(paths))):
                self.edit(path)
            self._round(fault)
        assert self.struck, "the fault never struck"
        if fault.has_rivals:
            self.states.append(self.lake.untag())
            self.world.publish(self.states[-1])
            self._recover()
        self.rig.proxy.clear()
        databases = [Scope(self.world.key, name, exact=True) for name in (*DATABASES, MARTS)]
        assert (self.sync(databases, backfill=True) if self.random.random() < 0.7 else self.sync()).exit_status == 0
        assert not self.rig.proxy.writes, f"a run with nothing to do wrote {[w.text for w in self.rig.proxy.writes]}"
        Tagsync(self.rig.topic, self.namespace).assert_in_step()

    def change(self):
        self.states.append(self.lake.change())
        if self.marts:
            self.note(self.marts.change(self.states[-1]))
        self.world.publish(self.states[-1])
        old, new = ({database for database, _ in state} for state in self.states[-2:])
        self.dropped_databases |= old - new

    def sync(self, scopes=(), connection: Atlas | None = None, **options):
        # The guard has its own tests. On the mock AWS it stays on, since it is what notices a hidden tag key.
        options = Options(allow_deletes=0 if self.aws else 1000, **options)
        self.reports.append(report := run(self.world.config(), scopes, options, connection or self.rig.connection))
        return report

    def as_events(self):
        """The tables of this round by name, as events would give them."""
        places = sorted({place for state in self.states for place in state})
        places += [(MARTS, name) for name in self.marts.tables] if self.marts else []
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

    def _mistype_the_rule(self):
        wrong = self.random.choice(({"key": "pii", "ignore": True}, self.rule | {"propagate": False}))
        self.note(f"a run has the rule {wrong}")
        report = run(self.world.config(tags=self._tags(wrong)), (), Options(), self.rig.connection)
        assert report.exit_status in (0, 3), report.to_json()
        assert self.before.classifications == self._look().classifications

    def _change_the_rule(self):
        if not self.aws:  # There nothing is allowed past the guard.
            self.rule["propagate"] ^= True
            self.note(f"the rule becomes {self.rule}")

    def _untag_by_hand(self):
        """A sync restores the source's classification, and never one that a copy had kept."""
        before = self.before
        direct = [path for path, guid in before.guids.items() if guid in before.classifications[path].get(SECRET, ())]
        if direct:
            path = self.random.choice(sorted(direct))
            self.note(f"steward removes {SECRET} from {'.'.join(path)}")
            self.rig.steward.remove_classification(before.guids[path], SECRET)
            self.seen = None
            self._recover()
            assert (before.guids[path] in self.before.classifications[path].get(SECRET, ())) == (path[0] != MARTS)

    def _look(self):
        """Atlas as it is now. Nothing may have been lost since the last look that no report names."""
        now = Snapshot(self.rig.steward, self.namespace)
        if self.seen:
            assert_losses_named(self.seen, now, self.reports, has_one_cause=len(self.reports) == 1)
        self.seen, self.reports = now, []
        return now

    def _round(self, fault):
        report = fault.disturb(self)
        self.rig.calm()
        self.reports += [None] * (report is None)
        now = self._look()
        self.note(f"-- disturbed run: exit {report and report.exit_status}")
        if fault.is_survived:
            assert report.exit_status == 0, (report.failures, report.held, report.to_json())
        if fault.is_noticed and report.exit_status == 0:
            self._assert_converged(now, containers=False)
        elif self.before:
            self._assert_nothing_lost(now)
        if fault.may_change_again and self.random.random() < 0.35:
            self.change()
        elif self.aws:
            self.world.publish(self.states[-1])
        self._recover()

    def _recover(self):
        report = self.sync()
        self.note(f"-- run: {dict(report.counts)}")
        assert report.exit_status == 0, (report.failures, report.held, report.to_json())
        now = self._look()
        if self.marts:
            self.marts.assert_classified(now, propagates=self.rule["propagate"], is_exact=not self.has_rivals)
        assert now.strays == [], "duplicates or orphans"
        self._assert_converged(now)
        self._assert_work_kept(now)
        if self.before:
            self._assert_nothing_lost(now)
        self.before, self.states = now, self.states[-1:]

    def _assert_converged(self, now, containers=True):
        wanted = expected(self.states[-1], self.lineage, bool(self.marts))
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
        contents = [expected(state, self.lineage, bool(self.marts)) for state in self.states]
        for path in set(contents[0]).intersection(*contents):
            if len(path) < 3 or self._is_one_column(*path):
                assert now.guids.get(path) == self.before.guids[path], f"{path} was deleted"
                due = set.intersection(*(content[path]["marks"] for content in contents))
                assert due <= now.content[path]["marks"], f"{path} lost {due - now.content[path]['marks']}"

    def _is_one_column(self, database, table, name):
        versions = [state[database, table] for state in self.states]
        return len({(v.incarnation, v.columns[name].id, v.columns[name].is_key) for v in versions}) == 1
