"""Gives names to policy tags, which a table's schema holds only as numbers."""

import json
import re
from functools import partial
from typing import Any

from google.cloud import datacatalog_v1 as catalog

from bridge.model import Tag
from bridge.sources.shared.google.connection import ONE_TRY, Connection
from bridge.sources.shared.google.errors import Denied, Missing
from bridge.sources.shared.google.once import Once
from bridge.sources.shared.google.paging import pages

_NAME = re.compile(r"(projects/[\w.:-]+/locations/[\w-]+/taxonomies/[\w-]+)/policyTags/([\w-]+)")
_PAGE_SIZE = 1000


class PolicyTags:
    """Reads each taxonomy once, from whichever project holds it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._once = Once()

    def named(self, name: str) -> Tag | str:
        """The tag, or why it has no name. Raises SourceError if another try may tell."""
        match = _NAME.fullmatch(name)
        if not match:
            return f"{name[:200]!r} is not the name of a policy tag"
        taxonomy, number = match.groups()
        read = partial(self._read, taxonomy)
        try:
            # The tag may be newer than this run's copy of its taxonomy.
            tag = self._once(taxonomy, read).get(number) or self._once(name, read).get(number)
        except Denied as error:  # As with the taxonomy of a data set that another organisation shares.
            return str(error)
        return tag or f"the policy tag {name} no longer exists"

    def _read(self, taxonomy: str) -> dict[str, Tag]:
        """By number: Google may spell the project as an id in one place and as a number in another."""
        what = f"policy tags of {taxonomy}"

        def read(token: str) -> Any:
            return self._connection.call(what, partial(self._list_tags, taxonomy, token))

        try:
            title = self._connection.call(what, partial(self._get_taxonomy, taxonomy)).display_name
            listing = pages(what, read, lambda page: page.next_page_token)
            tags = {tag.name: tag for page in listing for tag in page.policy_tags}
        except Missing:
            return {}
        return {
            name.rpartition("/")[2]: Tag(title, tag.display_name, "policy-tag", (("path", _path(tag, tags)),))
            for name, tag in tags.items()
        }

    def _get_taxonomy(self, name: str) -> Any:
        if self._over_rest:
            return self._rest(catalog.Taxonomy, name)
        return self._client.get_taxonomy(name=name, **ONE_TRY)

    def _list_tags(self, taxonomy: str, token: str) -> Any:
        if self._over_rest:
            path = f"{taxonomy}/policyTags"
            return self._rest(catalog.ListPolicyTagsResponse, path, pageSize=_PAGE_SIZE, pageToken=token or None)
        request = catalog.ListPolicyTagsRequest(parent=taxonomy, page_size=_PAGE_SIZE, page_token=token)
        return self._client.list_policy_tags(request, **ONE_TRY)

    @property
    def _client(self) -> catalog.PolicyTagManagerClient:
        return self._connection.client(catalog.PolicyTagManagerClient)

    @property
    def _over_rest(self) -> bool:
        """The service has a REST form but Google's client does not, and one endpoint should do for an emulator."""
        access = self._connection.access
        return bool(access.emulator and not access.grpc_endpoint)

    def _rest(self, message_type: Any, path: str, **query: Any) -> Any:
        url = f"{self._connection.access.emulator}/v1/{path}"
        return message_type.from_json(json.dumps(self._connection.get_json(url, **query)), ignore_unknown_fields=True)


def _path(tag: catalog.PolicyTag, by_name: dict[str, catalog.PolicyTag]) -> str:
    """`High/Card number`, from the top of the taxonomy."""
    line = [tag]
    while (parent := by_name.get(line[0].parent_policy_tag)) and parent not in line:
        line.insert(0, parent)
    return "/".join(ancestor.display_name for ancestor in line)
