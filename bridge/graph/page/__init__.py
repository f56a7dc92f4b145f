"""Lineage as one HTML file that works offline. The files beside this one are its parts."""

import hashlib
import html
import json
from base64 import b64encode
from importlib.resources import files
from string import Template

from bridge.common.text import printable
from bridge.graph.formats import document
from bridge.graph.lineage import Lineage
from bridge.graph.page.details import Details

LIBRARIES = ("d3", "dagre")
STYLES = ("page", "canvas", "panel")
SCRIPTS = (
    *("graph", "elements", "layout", "cards", "routes", "overview", "scene", "viewport", "canvas", "keyboard"),
    *("lists", "panel", "search", "toolbar", "key", "address", "app"),
)
NO_DETAILS = Details()


def as_html(lineage: Lineage, link: str, details: Details = NO_DETAILS) -> str:
    """`link` and a guid make the address of an entity's page in Atlas."""
    first, more = lineage.graph[lineage.starts[0]].label, len(lineage.starts) - 1
    style = "\n".join(_part(f"{name}.css") for name in STYLES)
    libraries = "\n".join(f"/*\n{_part(f'vendor/{n}.LICENSE')}*/\n{_part(f'vendor/{n}.min.js')}" for n in LIBRARIES)
    script = "\n".join(_part(f"{name}.js") for name in SCRIPTS)
    content = document(lineage, link, whole=True)
    for asset in content["assets"]:
        asset.update(details.of(lineage.graph, lineage.graph[asset["guid"]]))
    data = json.dumps(content, separators=(",", ":"))
    return Template(_part("page.html")).substitute(
        title=html.escape(printable(first) + (f" and {more:,} more" if more else "")),
        # The browser then refuses any other script, and every request.
        policy=f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(libraries)} {_digest(script)}",
        style=style,
        data=data.replace("<", "\\u003c"),
        libraries=libraries,
        script=script,
    )


def _part(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
