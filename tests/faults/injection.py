"""The faults. Each disturbs one run of a schedule, and returns that run's report if it lived to give one."""

import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from tempfile import NamedTemporaryFile
from typing import NamedTuple
from unittest.mock import patch

import yaml
from werkzeug import Response

from bridge.sandbox.aws_calls import Refusal
from tests.faults.lake import TAGS
from tests.support.cli import COMMAND
from tests.support.proxy import Fault, Proxy, Reply


class Kind(NamedTuple):
    disturb: Callable
    is_survived: bool = False  # The disturbed run itself must succeed.
    is_noticed: bool = True  # If the disturbed run exits with 0, Atlas must equal the source.
    may_change_again: bool = True  # The source may move on before the next run.
    on_aws: bool = False
    has_rivals: bool = False  # Claims may get lost, which shows only once the source takes its tags away.


def strike(schedule, action, times=1):
    """From a random write on, or now and then from any request on, `times` requests go through `action`."""
    writes_only = schedule.random.random() < 0.8
    first = schedule.random.choice((0, 0, 1, 1, 1, 2, 2, 2, 3, 4) if writes_only else range(8))
    numbers, left = count(), None

    def hook(request):
        nonlocal left
        with schedule.lock:
            if left is None and (request.is_write or not writes_only) and next(numbers) == first:
                left = times
                schedule.struck += 1
                schedule.note(f"struck at {request.method} {request.path} {request.body[:200]}")
            if not left:
                return None
            left -= 1
        return action(request)

    schedule.rig.fault = hook


def some_run(schedule, **options):
    return schedule.sync(schedule.as_events() if schedule.random.random() < 0.25 else (), **options)


def failing(*outcomes, times=(1,)):
    def disturb(schedule):
        outcome = schedule.random.choice(outcomes)
        strike(schedule, lambda request: outcome, schedule.random.choice(times))
        return some_run(schedule)

    return disturb


def death(schedule):
    """The connection is cut for good, before or after the server commits."""
    outcomes = iter([schedule.random.choice((Fault.RESET, Fault.DROP_REPLY))])
    strike(schedule, lambda request: next(outcomes, Fault.RESET), times=10**6)
    return some_run(schedule)


def sigkill(schedule):
    outcome = schedule.random.choice((Fault.RESET, Fault.DROP_REPLY))

    def kill(request):
        process.kill()
        return outcome

    with NamedTemporaryFile("w", suffix=".yaml") as config:
        yaml.safe_dump(schedule.world.document, config)
        strike(schedule, kill)
        with subprocess.Popen([COMMAND, "sync", "--config", config.name], stdout=subprocess.DEVNULL) as process:
            assert process.wait() in (0, -9)


def hang(schedule):
    strike(schedule, lambda request: Fault.HANG)
    return some_run(schedule, connection=schedule.rig.connect(timeout="1s"))


def expired_login(schedule):
    """Every request of the old session is refused, perhaps just after a 503, as when Atlas restarts."""
    outages, expired = [Reply(503)] * schedule.random.randrange(2), []

    def refuse(request):
        with schedule.lock:
            expired[:] = expired or [request.headers.get("Cookie")]
            if outages:
                return outages.pop()
        return Reply(401) if expired[0] and request.headers.get("Cookie") == expired[0] else None

    strike(schedule, refuse, times=10**6)
    return some_run(schedule)


def passive_node_first(schedule):
    active = schedule.rig.proxy.url

    def redirect(request):
        if request.path.endswith("admin/status"):
            return Reply(200, {"Status": "PASSIVE"})
        schedule.struck += 1
        return Reply(302 if request.method == "GET" else 307, headers={"Location": active + request.target})

    with Proxy(active, hook=redirect) as passive:
        return some_run(schedule, connection=schedule.rig.connect(url=[passive.url, active]))


def blind_index(schedule):
    """The index is up to date, but has lost entities."""
    missed = schedule.random.choice(("0123456789abcdef", "01234567"))

    def search(request):
        if "/search/" not in request.path or b"beacon" in request.body:
            return None
        reply = request.forward().json()
        found = [entity for entity in reply.get("entities", ()) if entity["guid"][0] not in missed]
        schedule.struck += found != reply.get("entities", [])
        return Reply(200, reply | {"entities": found})

    # Only the index knows a deleted database, and a table that has moved to another: see docs/faults.md.
    old, new = schedule.states
    databases = {table.id: place[0] for place, table in new.items()}
    for place in list(schedule.ledger):
        has_moved = place in old and databases.get(old[place].id, place[0]) != place[0]
        if has_moved or (place not in old and place[0] in schedule.dropped_databases):
            del schedule.ledger[place]
    schedule.rig.fault = search
    return schedule.sync()


def three_writers(schedule):
    scopes = [(), (), schedule.as_events()]
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(schedule.sync, scopes))
    schedule.struck += sum(bool(report.changes) for report in reports) > 1
    return reports[0]


def overtaken(schedule):
    """The source changes again, and another writer applies that, in the middle of the run."""

    victim = schedule.random.choice((None, None, "overtaken", "overtaker"))

    def overtake(request):
        schedule.rig.fault = None
        schedule.change()
        if victim == "overtaker":
            _killed_run(schedule)
        else:
            schedule.sync(connection=schedule.rig.connect())
        # Content that lands after another's fingerprint, just as its writer dies, leaves no trace: see docs/faults.md.
        if victim == "overtaken" and request.path.endswith("businessmetadata"):
            schedule.note("the overtaken writer dies")
            schedule.rig.fault = lambda _: Fault.RESET
            return Fault.DROP_REPLY
        return None

    strike(schedule, overtake)
    return some_run(schedule)


def _killed_run(schedule):
    """A run through a proxy of its own, which is cut off after a few writes."""
    allowed = schedule.random.randint(1, 3)
    schedule.note(f"the overtaker dies after {allowed} writes")
    with Proxy(schedule.rig.proxy.url) as own:
        own.hook = lambda _: Fault.RESET if len(own.writes) > allowed else None
        schedule.sync(connection=schedule.rig.connect(url=own.url))


def steward_meanwhile(schedule):
    """A steward edits the very columns that are changing."""

    def edit(request):
        for path in schedule.changing()[:3]:
            if schedule.rig.steward.by_guid(schedule.before.guids[path])["status"] == "ACTIVE":
                schedule.edit(path)

    strike(schedule, edit)
    _one_request_at_a_time(schedule)
    return some_run(schedule)


def hook_first(schedule):
    """A Hive hook creates the new tables, before the run or between its reading and its writing."""
    old, new = schedule.states
    renamed = {table.id for table in old.values()}

    def write(request=None):
        for place in sorted(new.keys() - old.keys()):
            if new[place].id not in renamed and _write_as_hook(schedule, place, new[place]):
                schedule.struck += 1

    schedule.lake.add_table()
    schedule.states[-1] = new = schedule.lake.state()
    schedule.world.publish(new)
    if schedule.random.random() < 0.5:
        write()
    else:
        schedule.rig.fault = lambda request: write() if request.is_write and b"hive_table" in request.body else None
        _one_request_at_a_time(schedule)
    return some_run(schedule)


def _one_request_at_a_time(schedule):
    hook = schedule.rig.fault

    def alone(request):
        with schedule.lock:
            return hook(request) or request.forward()

    schedule.rig.fault = alone


def _write_as_hook(schedule, place, table):
    steward, suffix = schedule.rig.steward, f"@{schedule.namespace}"
    stem = ".".join(place)
    if steward.get("hive_table", stem + suffix):
        return False
    database = steward.get("hive_db", place[0] + suffix) or steward.create(
        "hive_db", place[0] + suffix, clusterName="e"
    )
    hooked = steward.create("hive_table", stem + suffix, {"db": {"guid": database["guid"]}}, short_name=place[1])
    parent = {"table": {"guid": hooked["guid"], "relationshipType": "hive_table_columns"}}
    for name in (next(iter(table.columns)), "stale"):
        steward.create("hive_column", f"{stem}.{name}{suffix}", parent, short_name=name, type="binary")
    return True


def at_source(inject):
    def disturb(schedule):
        schedule.aws.set_page_size(1)
        inject(schedule.aws, schedule.random, schedule)
        with patch.object(schedule.aws, "answer", partial(_counted, schedule, schedule.aws.answer)):
            return some_run(schedule)

    return disturb


def _counted(schedule, answer, call):
    """The fault has struck when a call is not answered as it would have been."""
    normal, actual = (_outcome(each, call) for each in (schedule.aws.undisturbed, answer))
    if isinstance(actual, Refusal):
        schedule.struck += actual.code != getattr(normal, "code", None)
        raise actual
    schedule.struck += isinstance(actual, dict) and actual != normal
    return actual


def _outcome(answer, call):
    try:
        return answer(call)
    except Refusal as refusal:
        return refusal


def throttling(aws, random, _):
    aws.throttle(
        random.choice(("glue:*", "lakeformation:*")), after=random.randrange(5), times=random.choice((1, None))
    )


def expiring_credentials(aws, random, schedule):
    """Either the role's credentials are about to expire and get renewed, or they run out in the middle of the run."""

    def soon(call):
        schedule.struck += 1
        before, _, rest = aws.undisturbed(call).get_data(as_text=True).partition("<Expiration>")
        expiry = (datetime.now(UTC) + timedelta(minutes=1)).isoformat()
        return Response(f"{before}<Expiration>{expiry}{rest[rest.index('<') :]}", mimetype="text/xml")

    if random.random() < 0.3:
        schedule.world.source["role_arn"] = f"arn:aws:iam::{aws.account}:role/{schedule.namespace}"
        aws.on("sts:AssumeRole", soon, times=2)
    else:
        aws.fail("*", "ExpiredTokenException", 400, after=random.randrange(8))


def empty_page(aws, random, _):
    for name in ("glue:GetDatabases", "glue:GetTables", "lakeformation:ListLFTags", "lakeformation:SearchTables*"):
        aws.empty_page(name, after=random.randrange(2))


def broken_listing(aws, random, _):
    aws.fail_midway(random.choice(("glue:GetDatabases", "glue:GetTables", "lakeformation:*")))


def access_withdrawn(aws, random, schedule):
    old, new = schedule.states
    unchanged = [place for place in sorted(new) if old.get(place) == new[place]]
    # Lake Formation cannot filter out a partition key.
    hideable = [(*place, name) for place in unchanged[:1] for name, c in new[place].columns.items() if not c.is_key]
    if hideable and random.random() < 0.4:
        aws.hide(*random.choice(sorted(hideable)))
    elif new and random.random() < 0.6:
        aws.hide(*random.choice(sorted(new))[: random.randint(1, 2)])
    else:
        aws.hide_tag_key(random.choice(sorted(TAGS)))


KINDS = {
    "death": Kind(death),
    "sigkill": Kind(sigkill, is_noticed=False, on_aws=True),
    "passing-error": Kind(failing(Reply(500), Reply(503), Fault.RESET, times=(1, 2)), is_survived=True),
    "lasting-500": Kind(failing(Reply(500), times=(4, 8, 10**6))),
    "lost-reply": Kind(failing(Fault.DROP_REPLY), is_survived=True),
    "hang": Kind(hang, is_noticed=False),
    "expired-login": Kind(expired_login, is_survived=True),
    "passive-node": Kind(passive_node_first, is_survived=True),
    "blind-index": Kind(blind_index, is_survived=True, is_noticed=False, may_change_again=False),
    "three-writers": Kind(three_writers, is_noticed=False, has_rivals=True),
    "overtaken": Kind(overtaken, is_noticed=False, may_change_again=False, has_rivals=True),
    "steward": Kind(steward_meanwhile, is_survived=True),
    "hook-first": Kind(hook_first, is_survived=True, may_change_again=False),
    "throttling": Kind(at_source(throttling), on_aws=True),
    "credentials": Kind(at_source(expiring_credentials), on_aws=True),
    "empty-page": Kind(at_source(empty_page), is_survived=True, on_aws=True),
    "broken-listing": Kind(at_source(broken_listing), on_aws=True),
    "withdrawn": Kind(at_source(access_withdrawn), is_noticed=False, on_aws=True),
}
# Each kind once, then more of those that have the most moments to strike at.
ROTA = [
    *KINDS,
    *["death"] * 10,
    *["overtaken", "lost-reply", "lasting-500", "three-writers"] * 2,
    "steward",
    "withdrawn",
]


def kind_of(seed):
    return ROTA[seed % len(ROTA)]


def has_marts(seed):
    """Every other schedule, and each kind of fault in every other turn of the rota."""
    return (seed % len(ROTA) + seed // len(ROTA)) % 2 == 0
