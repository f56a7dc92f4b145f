"""Compares what Atlas shows with what Ranger holds, and finds the likely cause of each difference. It does no I/O."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches

from bridge.ranger.records import Cause, Gap, Holdings, Service, Subject, Tag, Tagged
from bridge.ranger.resources import resource_of, service_type, why_unmappable
from bridge.ranger.tags import differences, worded

_Key = tuple[tuple[str, str], ...]


def compare(subjects: Iterable[Subject], holdings: Holdings) -> list[Gap]:
    """At most one gap for each subject. It has the cause that must be put right first."""
    indexes = {name: _Index(service) for name, service in holdings.services.items()}
    gaps = (_gap(subject, holdings, indexes.get(subject.service)) for subject in subjects)
    return [gap for gap in gaps if gap]


def unclaimed(subjects: Iterable[Subject], holdings: Holdings) -> Iterator[tuple[str, Tagged]]:
    """The resources with tags that none of these subjects accounts for, each with the name of its service."""
    claimed = {(subject.service, _key_of(subject)) for subject in subjects}
    for name, service in holdings.services.items():
        yield from (
            (name, item) for item in service.resources if item.tags and (name, _key(item.values)) not in claimed
        )


def why_unusable(name: str, kind: str, holdings: Holdings) -> str | None:
    """Why no tag takes effect in the service of this name, which should be of this kind."""
    service = holdings.services.get(name)
    if service is None:
        known = {other.lower(): other for other in holdings.names}
        nearest = "".join(f" (the nearest is {known[other]})" for other in get_close_matches(name.lower(), known, 1))
        return f"Ranger has no such service{nearest}. Create it, or name the one that tagsync uses in ranger.services"
    if service.type != kind:
        return f"that service is of the type {service.type}, not {kind}"
    if not service.enabled:
        return "that service is disabled"
    if not service.tag_service:
        return "that service is linked to no tag service, so no tag-based policy applies to it"
    return None


class _Index:
    """One service's resources."""

    def __init__(self, service: Service) -> None:
        self.by_guid = {resource.guid: resource for resource in service.resources if resource.guid}
        self.by_name: defaultdict[_Key, list[Tagged]] = defaultdict(list)
        for resource in service.resources:
            self.by_name[_key(resource.values)].append(resource)


def _gap(subject: Subject, holdings: Holdings, index: _Index | None) -> Gap | None:
    wanted = subject.entity.tags
    if wanted and (obstacle := _obstacle(subject, holdings)):
        cause, reason = obstacle
        difference = f"has {worded(wanted)}, which cannot work in Ranger's {subject.service}"
        return Gap(subject, cause, difference, reason, tuple(tag.name for tag in wanted))
    if index is None:
        return None
    resources = index.by_name.get(_key_of(subject), [])
    lacking, surplus = differences(wanted, [tag for resource in resources for tag in resource.tags])
    if lacking or surplus:
        cause, reason = _likely_cause(subject, resources, index)
        return Gap(subject, cause, _difference(subject, lacking, surplus), reason, tuple(tag.name for tag in lacking))
    return None


def _obstacle(subject: Subject, holdings: Holdings) -> tuple[Cause, str] | None:
    """What makes a gap whatever tags Ranger holds."""
    carrier = subject.carrier
    if reason := why_unusable(subject.service, service_type(subject.stock_type) or "", holdings):
        return Cause.SERVICE, reason
    if reason := why_unmappable(subject.stock_type, carrier.qualified_name):
        return Cause.NAME, reason
    if not carrier.guid:
        return Cause.TWIN, f"Atlas has no {carrier.type} {carrier.qualified_name}. Run `sync`"
    return None


def _difference(subject: Subject, lacking: Sequence[Tag], surplus: Sequence[Tag]) -> str:
    where = f"Ranger's {subject.service}"
    if lacking and surplus:
        return f"has {worded(lacking)}, where {where} holds {worded(surplus)}"
    if lacking:
        return f"has {worded(lacking)}, which {where} lacks"
    if subject.entity.guid:
        return f"does not have {worded(surplus)}, which {where} holds"
    return f"is not in Atlas, but has {worded(surplus)} in {where}"


def _likely_cause(subject: Subject, resources: Sequence[Tagged], index: _Index) -> tuple[Cause, str]:
    carrier, twin = subject.carrier, subject.twin
    if carrier.type != subject.stock_type:
        return Cause.TYPE, f"tagsync has a mapper for {subject.stock_type}, but none for {carrier.type}"
    if twin and any(differences(subject.entity.tags, twin.tags)):
        return Cause.TWIN, _twin_reason(subject)
    elsewhere = index.by_guid.get(carrier.guid)
    if elsewhere and elsewhere not in resources:
        name = ".".join(value for _, value in elsewhere.values)
        reason = f"Ranger still knows it as {name}, so tagsync is behind or dropped the rename"
    elif carrier.guid and resources and not elsewhere:
        reason = "Ranger holds that name for another entity, so tagsync is behind or dropped an update"
    elif not index.by_name:
        reason = "that service has no tags at all, so tagsync is behind, is not running or writes to another service"
    else:
        reason = "tagsync is behind, or dropped an update"
    return Cause.TAGSYNC, reason


def _twin_reason(subject: Subject) -> str:
    twin, wanted = subject.carrier, subject.entity.tags
    lacking, surplus = differences(wanted, twin.tags)
    named = f"the {twin.type} {twin.qualified_name}"
    if not surplus and {tag.name for tag in lacking} <= {tag.name for tag in twin.tags}:
        return f"it has one classification with several values, and {named} can be given only one"
    return f"{named} is classified differently in Atlas. Run `sync`, and classify the {subject.entity.type} only"


def _key_of(subject: Subject) -> _Key:
    resource = resource_of(subject.stock_type, subject.carrier.qualified_name)
    return _key(resource.values) if resource else ()


def _key(values: _Key) -> _Key:
    """Hive and Trino ignore letter case, but two topics may differ in nothing else."""
    return tuple((level, value if level == "topic" else value.lower()) for level, value in values)
