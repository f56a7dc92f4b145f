"""The mock AWS, with a record of calls and faults on demand.

Calls are named like IAM actions, and may be globs: `glue:GetTables`, `lakeformation:*`. Keyword arguments narrow a
fault to the calls with those parameters. What `aws.client` does is neither recorded nor disturbed.
"""

import itertools
import time
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from fnmatch import fnmatchcase

from bridge.sandbox.aws import OWNER_KEY, MockAws
from bridge.sandbox.aws_calls import Refusal
from tests.support.aws_models import faults_in_answer, faults_in_table
from tests.support.aws_s3_tables import S3Tables

ROLES = ("iam", "describe", "administrator", "spared administrator")

_LIST_NAMES = {
    "GetDatabases": "DatabaseList",
    "GetTables": "TableList",
    "ListLFTags": "LFTags",
    "SearchDatabasesByLFTags": "DatabaseList",
    "SearchTablesByLFTags": "TableList",
}


class ObservedAws(MockAws):
    def reset(self):
        super().reset()
        self.calls = []
        self.s3_tables = S3Tables(self)
        self._denies_missing = False
        self._odd_replies = None
        self.heal()

    def heal(self):
        """Remove every fault and show what was hidden."""
        self._hooks = []
        self._hidden = set()  # (database,), (database, table) and (database, table, column)
        self._hidden_keys = set()  # (key,) and (key, value)

    @contextmanager
    def checking_replies(self):
        """Fails if the mock itself answers the product with what botocore's model of the service does not allow."""
        self._odd_replies, self._has_odd_table = set(), False
        yield
        assert not self._odd_replies, sorted(self._odd_replies)

    def put_table(self, database, table, **where):
        if self._odd_replies is not None:  # A test may store a malformed table on purpose.
            self._has_odd_table |= bool(faults_in_table(table))
        super().put_table(database, table, **where)

    def use_role(self, role):
        """Lake Formation denies a name that does not exist. AWS does not say if an administrator is spared."""
        assert role in ROLES
        self._denies_missing = role in ("describe", "administrator")
        caller = self.client("sts").get_caller_identity()["Arn"].replace(":sts:", ":iam:")
        admins = [{"DataLakePrincipalIdentifier": caller}] if "administrator" in role else []
        self.client("lakeformation").put_data_lake_settings(DataLakeSettings={"ReadOnlyAdmins": admins})

    def share(self, owner, database):
        self.glue.shares.add((owner, database, self.account))

    def called(self, name="*"):
        """The recorded calls of that name. Each has `service`, `operation`, `name`, `params` and `account`."""
        return [call for call in self.calls if fnmatchcase(call.name, name)]

    def set_page_size(self, size):
        self.glue.page_size = self.lake_formation.page_size = size

    def on(self, name, hook, *, after=0, times=None, **params):
        """Run `hook(call)` for matching calls, skipping the first `after` and stopping after `times`.

        It returns None to go on, returns a JSON reply, or raises Refusal. `aws.undisturbed(call)` is the normal reply.
        """
        counter = itertools.count(-after)

        def limited(call):
            if not fnmatchcase(call.name, name) or any(call.params.get(key) != params[key] for key in params):
                return None
            count = next(counter)
            return hook(call) if count >= 0 and (times is None or count < times) else None

        self._hooks.append(limited)

    def delay(self, name, seconds, **when):
        self.on(name, lambda call: time.sleep(seconds), **when)

    def fail(self, name, code="InternalServiceException", status=500, **when):
        def refuse(call):
            raise Refusal(code, f"{call.name} failed", status)

        self.on(name, refuse, **when)

    def fail_midway(self, name, code="InternalServiceException", status=500, **when):
        """Fail every page of a listing but the first."""

        def refuse_later_pages(call):
            if call.params.keys() & {"NextToken", "continuation-token"}:
                raise Refusal(code, f"{call.name} failed", status)

        self.on(name, refuse_later_pages, **when)

    def throttle(self, name, **when):
        code, status = ("SlowDown", 503) if name.startswith("s3:") else ("ThrottlingException", 400)
        self.fail(name, code, status, **when)

    def deny(self, name, **when):
        self.on(name, _deny, **when)

    def empty_page(self, name, *, times=1, **when):
        """Answer a Glue or Lake Formation listing with no items and a token that goes on from the same place."""

        def empty(call):
            return {_LIST_NAMES[call.operation]: [], "NextToken": call.params.get("NextToken", "") + "."}

        self.on(name, empty, times=times, **when)

    def hide(self, database, table=None, column=None):
        """As a missing Lake Formation grant does: left out of listings with no error, and denied by name."""
        self._hidden.add(tuple(filter(None, [database, table, column])))

    def hide_tag_key(self, key):
        self._hidden_keys.add((key,))

    def hide_tag_value(self, key, value):
        self._hidden_keys.add((key, value))

    def undisturbed(self, call):
        return self.s3_tables.answer(call) if call.service == "s3tables" else super().answer(call)

    def answer(self, call):
        if call.access_key == OWNER_KEY:
            return self.undisturbed(call)
        self.calls.append(replace(call, params=deepcopy(call.params)))
        for hook in self._hooks:
            if (reply := hook(call)) is not None:
                return reply
        try:
            reply = self._as_granted(call)
        except Refusal as refusal:
            is_missing = refusal.code == "EntityNotFoundException" and _subject(call)
            reply = _not_granted(call) if is_missing and self._denies_missing else refusal
        if self._odd_replies is not None and not (self._has_odd_table and call.name.startswith("glue:GetTable")):
            self._odd_replies.update(faults_in_answer(call.service, call.operation, reply))
        if isinstance(reply, Refusal):
            raise reply
        return reply

    def _as_granted(self, call):
        if not (self._hidden or self._hidden_keys) or call.service not in {"glue", "lakeformation"}:
            return self.undisturbed(call)
        if call.operation == "ListPermissions":
            return self._grants(call)
        if self._is_hidden(*_subject(call)):
            raise _not_granted(call)
        reply = self.undisturbed(call)
        return self._visible_reply(call, deepcopy(reply)) if isinstance(reply, dict) else reply

    def _is_hidden(self, *path):
        return any(path[:length] in self._hidden for length in range(1, len(path) + 1))

    def _hidden_columns(self, table):
        return sorted(path[2] for path in self._hidden if len(path) == 3 and path[:2] == table)

    def _grants(self, call):
        """As when LF-tags hide the columns: the grant shows only among a principal's effective permissions."""
        table = call.params["Resource"]["Table"]
        excluded = self._hidden_columns(_path(table))
        if not excluded or "Principal" not in call.params:
            return self.undisturbed(call)
        resource = {"TableWithColumns": {**table, "ColumnWildcard": {"ExcludedColumnNames": excluded}}}
        grant = {"Principal": call.params["Principal"], "Resource": resource, "Permissions": ["SELECT"]}
        return {"PrincipalResourcePermissions": [grant]}

    def _visible_reply(self, call, reply):
        list_name = _LIST_NAMES.get(call.operation)
        if list_name in {None, "LFTags"}:
            self._trim(reply.get("Table", reply), _subject(call))
        elif self._hidden_keys & {(item["TagKey"],) for item in call.params.get("Expression", []) if "TagKey" in item}:
            return {list_name: []}
        else:
            reply[list_name] = [item for item in reply[list_name] if not self._is_hidden(*_path(item))]
            for item in reply[list_name]:
                self._trim(item, _path(item))
        return reply

    def _trim(self, item, path):
        """Remove hidden columns and tag keys from a table, a search hit or a list of tags."""
        for owner, key in [(item.get("StorageDescriptor") or {}, "Columns"), (item, "LFTagsOnColumns")]:
            if owner.get(key):
                owner[key] = [column for column in owner[key] if not self._is_hidden(*path, column["Name"].lower())]
        if self._hidden_columns(path) and item.get("Parameters"):  # Lake Formation's guide, under known issues.
            pairs = item["Parameters"].items()
            item["Parameters"] = {key: value for key, value in pairs if not key.startswith("spark.sql.sources.schema")}
        for owner in [item, *item.get("LFTagsOnColumns", [])]:
            for key in owner.keys() & {"LFTags", "LFTagOnDatabase", "LFTagsOnTable"}:
                pairs = ({**pair, "TagValues": self._visible_values(pair)} for pair in owner[key])
                owner[key] = [pair for pair in pairs if pair["TagValues"]]

    def _visible_values(self, pair):
        key = pair["TagKey"]
        return [value for value in pair["TagValues"] if self._hidden_keys.isdisjoint([(key,), (key, value)])]


def _not_granted(call):
    return Refusal("AccessDeniedException", f"Insufficient Lake Formation permission(s) on {_subject(call)[-1]}")


def _deny(call):
    forbidden = {"s3": "AccessDenied", "sts": "AccessDenied", "s3tables": "ForbiddenException"}.get(call.service)
    code, status = (forbidden, 403) if forbidden else ("AccessDeniedException", 400)
    raise Refusal(code, f"User is not authorized to perform: {call.name}", status)


def _path(item):
    """(database,) or (database, table), from a listed item, a search hit or a call's parameters."""
    named = item.get("Table") or item.get("TableWithColumns") or item.get("Database") or item
    return tuple(named[key].lower() for key in ["DatabaseName", "Name"] if key in named)


def _subject(call):
    is_about_catalog = call.operation in {"GetDatabase", "GetTable", "GetTables", "GetResourceLFTags"}
    return _path(call.params.get("Resource", call.params)) if is_about_catalog else ()
