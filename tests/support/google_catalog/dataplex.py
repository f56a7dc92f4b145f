from zlib import crc32

import grpc
from google.cloud import dataplex_v1 as dataplex
from google.cloud.location import locations_pb2

from tests.support.google_catalog.server import (
    BUILT_IN,
    FakeGoogle,
    Refusal,
    children,
    found,
    group_path,
    number_of,
    numbered,
    page_of,
    resource_of,
)

REGIONS = ("europe-west1", "us-central1")


class FakeDataplex(FakeGoogle):
    """There is no search: a source that relied on it would fail here."""

    type = "dataplex"
    services = (
        (
            "google.cloud.dataplex.v1.CatalogService",
            dataplex,
            "ListEntryGroups GetEntryGroup ListEntries GetEntry GetAspectType LookupEntryLinks",
        ),
        (
            "google.cloud.dataplex.v1.BusinessGlossaryService",
            dataplex,
            "ListGlossaries GetGlossary ListGlossaryCategories ListGlossaryTerms",
        ),
        ("google.cloud.location.Locations", locations_pb2, "ListLocations"),
    )

    def __init__(self):
        super().__init__()
        self.groups, self.entries, self.glossaries, self.categories, self.terms = {}, {}, {}, {}, {}
        self.links = []
        self.data_types = set()  # The ids of the aspect types that are declared to hold data.
        self.unreachable = set()
        self.unlisted = set()
        self.ignores_paths = False
        self.says_no_links_with_404 = False
        self.echoes_project = False  # Whether an entry's name comes back as it was asked for.

    def put_group(self, path, **fields):
        self.groups[numbered(path)] = dataplex.EntryGroup(name=numbered(path), **fields)

    def put_entry(self, group, entry_id, columns=None, fully_qualified_name="", entry_type="generic", **source):
        """`columns` are the `fields` of the schema aspect. Returns the entry's name."""
        if numbered(group) not in self.groups:
            self.put_group(group)
        name = f"{numbered(group)}/entries/{entry_id}"
        self.entries[name] = dataplex.Entry(
            name=name,
            entry_type=f"projects/{BUILT_IN}/locations/global/entryTypes/{entry_type}",
            fully_qualified_name=fully_qualified_name,
            entry_source=source,
        )
        if columns is not None:
            self.tag(name, "schema", {"fields": columns}, project="dataplex-types")
        return name

    def put_bigquery(self, name, columns=None, location="us"):
        """`project.dataset`, or `project.dataset.table` along with its data set."""
        project, dataset, *table = name.split(".")
        group = group_path(project, location, "@bigquery")
        if table and f"{numbered(group)}/entries/{resource_of(f'{project}.{dataset}')}" not in self.entries:
            self.put_bigquery(f"{project}.{dataset}", location=location)
        kind = "bigquery-table" if table else "bigquery-dataset"
        return self.put_entry(group, resource_of(name), columns, f"bigquery:{name}", kind)

    def put_biglake(self, name, columns=None, location="us"):
        """`project.catalog.namespace.table`."""
        resource = "biglake.googleapis.com/projects/{}/catalogs/{}/namespaces/{}/tables/{}".format(*name.split("."))
        return self.put_entry(
            group_path(name.split(".")[0], location, "@biglake"), resource, columns, f"biglake:table:{name}"
        )

    def put_topic(self, project, topic, columns=None):
        resource = f"pubsub.googleapis.com/projects/{project}/topics/{topic}"
        name = f"pubsub:topic:{project}." + (f"`{topic}`" if "." in topic else topic)
        return self.put_entry(group_path(project, "global", "@pubsub"), resource, columns, name, "pubsub-topic")

    def put_fileset(self, group, entry_id, patterns):
        entry = self.put_entry(group, entry_id, entry_type="storage-fileset")
        self.tag(entry, "storage-fileset", {"filePatterns": patterns}, project="dataplex-types")
        return entry

    def tag(self, entry, type_id, data, column="", project="governance"):
        path = f"Schema.{column}" if column else ""
        key = f"{number_of(project)}.global.{type_id}" + (f"@{path}" if path else "")
        aspect_type = f"projects/{number_of(project)}/locations/global/aspectTypes/{type_id}"
        aspect = dataplex.Aspect(aspect_type=aspect_type, path=path, data=data)
        dataplex.Entry.pb(self.entries[entry]).aspects[key].CopyFrom(dataplex.Aspect.pb(aspect))

    def untag(self, entry):
        aspects = dataplex.Entry.pb(self.entries[entry]).aspects
        for key in [key for key in aspects if not key.startswith(BUILT_IN)]:
            del aspects[key]

    def put_term(self, project, glossary, term, categories=(), description=""):
        """Returns the name of the term's entry. Ids differ from display names, as the console makes them."""

        def put(resources, message, name, title, **fields):
            name = f"{name}/id-{crc32(title.encode())}"
            resources[name] = message(name=name, display_name=title, **fields)
            return name

        place = f"projects/{number_of(project)}/locations/global"
        parent = home = put(self.glossaries, dataplex.Glossary, f"{place}/glossaries", glossary)
        for category in categories:
            parent = put(self.categories, dataplex.GlossaryCategory, f"{home}/categories", category, parent=parent)
        name = put(self.terms, dataplex.GlossaryTerm, f"{home}/terms", term, parent=parent, description=description)
        return self.put_entry(group_path(project, "global", "@dataplex"), name, entry_type="glossary-term")

    def link(self, source, target, kind="definition", column=""):
        ends = [{"name": source, "path": f"Schema.{column}" if column else ""}, {"name": target}]
        if kind == "definition":
            ends = [ends[0] | {"type_": "SOURCE"}, ends[1] | {"type_": "TARGET"}]
        link_type = f"projects/{BUILT_IN}/locations/global/entryLinkTypes/{kind}"
        self.links.append(dataplex.EntryLink(entry_link_type=link_type, entry_references=ends))

    def ListLocations(self, request):
        return locations_pb2.ListLocationsResponse(locations=[{"location_id": region} for region in REGIONS])

    def ListEntryGroups(self, request):
        location = request.parent.rpartition("/")[2]
        if location in self.unreachable:
            # Said on the first page only, where the client's pager would lose it.
            first = not request.page_token
            return dataplex.ListEntryGroupsResponse(
                unreachable_locations=[location] if first else [], next_page_token="1" if first else ""
            )
        groups, token = page_of(children(self.groups, request.parent, "entryGroups"), request)
        return dataplex.ListEntryGroupsResponse(entry_groups=groups, next_page_token=token)

    def GetEntryGroup(self, request):
        return found(self.groups, request.name)

    def ListEntries(self, request):
        found(self.groups, request.parent)
        entries = [e for e in children(self.entries, request.parent, "entries") if e.name not in self.unlisted]
        entries, token = page_of(entries, request)
        return dataplex.ListEntriesResponse(entries=[_with(entry, {}) for entry in entries], next_page_token=token)

    def GetEntry(self, request):
        entry = self._viewed(request)
        entry.name = request.name if self.echoes_project else entry.name
        return entry

    def _viewed(self, request):
        entry = found(self.entries, request.name)
        aspects = dict(sorted(dataplex.Entry.pb(entry).aspects.items()))
        if request.view == dataplex.EntryView.BASIC:
            return _with(entry, {})
        if request.view not in (dataplex.EntryView.ALL, dataplex.EntryView.CUSTOM):
            blank = dataplex.Aspect.pb(dataplex.Aspect())
            return _with(entry, {key: a if key.startswith(BUILT_IN) else blank for key, a in aspects.items()})
        if request.view == dataplex.EntryView.CUSTOM:
            types = {numbered(name) for name in request.aspect_types}
            paths = set() if self.ignores_paths else set(request.paths)
            aspects = {k: a for k, a in aspects.items() if a.aspect_type in types and (not paths or a.path in paths)}
        return _with(entry, dict(list(aspects.items())[:100]))

    def GetAspectType(self, request):
        holds_data = request.name.rpartition("/")[2] in self.data_types
        return dataplex.AspectType(name=request.name, data_classification="METADATA_AND_DATA" if holds_data else 0)

    def LookupEntryLinks(self, request):
        if request.name.split("/")[3] != request.entry.split("/")[3]:
            raise Refusal(grpc.StatusCode.INVALID_ARGUMENT, "The location of the request must be that of the entry.")
        types = {numbered(name) for name in request.entry_link_types}
        links = [
            link
            for link in self.links
            if link.entry_link_type in types and numbered(request.entry) in [end.name for end in link.entry_references]
        ]
        if not links and self.says_no_links_with_404:
            raise Refusal(grpc.StatusCode.NOT_FOUND, "No entry links were found.")
        request.page_size = min(request.page_size, 10)
        links, token = page_of(links, request)
        return dataplex.LookupEntryLinksResponse(entry_links=links, next_page_token=token)

    def ListGlossaries(self, request):
        return dataplex.ListGlossariesResponse(glossaries=children(self.glossaries, request.parent, "glossaries"))

    def GetGlossary(self, request):
        return found(self.glossaries, request.name)

    def ListGlossaryCategories(self, request):
        return dataplex.ListGlossaryCategoriesResponse(
            categories=children(self.categories, request.parent, "categories")
        )

    def ListGlossaryTerms(self, request):
        terms, token = page_of(children(self.terms, request.parent, "terms"), request)
        return dataplex.ListGlossaryTermsResponse(terms=terms, next_page_token=token)


def _with(entry, aspects):
    copy = dataplex.Entry.deserialize(dataplex.Entry.serialize(entry))
    held = dataplex.Entry.pb(copy).aspects
    held.clear()
    for key, aspect in aspects.items():
        held[key].CopyFrom(aspect)
    return copy
