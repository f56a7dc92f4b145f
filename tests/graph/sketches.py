"""Graphs without Atlas, in which a node's guid is its name."""

import random
from itertools import pairwise

from bridge.graph.lineage import Lineage
from bridge.graph.model import Asset, Edge, Graph, Parent, Process, Way

LINK = "http://127.0.0.1:21000/index.html#!/detailPage/"


def sketch(*edges, sql=None, **fields):
    """An edge is "a>b" or "a.id>b.id", a lone node "a" or "a.id". `fields` gives {name: {field: value}}."""
    pairs = [tuple(edge.split(">")) for edge in edges]
    names = dict.fromkeys(name for pair in pairs for name in pair)
    members = {name.partition(".")[0]: [] for name in names}
    columns = {}
    for name in names:
        table, _, column = name.partition(".")
        if column:
            members[table].append(name)
            columns[name] = Asset(name, "hive_column", f"{name}@ns", column, name, table=table, data_type="string")
    assets = {
        name: Asset(name, "hive_table", f"{name}@ns", name, name, columns=tuple(members[name])) for name in members
    }
    for name, values in fields.items():
        nodes = columns if name in columns else assets
        nodes[name] = nodes[name]._replace(**values)
    joins = [Edge(*pair, ">".join(pair)) for pair in dict.fromkeys(pairs) if len(pair) == 2]
    processes = {e.process: Process(e.process, "Process", "job", "INSERT", sql=sql) for e in joins}
    whole = [edge for edge in joins if edge.source in assets and edge.target in assets]
    by_column = [edge for edge in joins if edge.source in columns or edge.target in columns]
    return Graph(assets, columns, processes, whole, by_column)


def traced(graph, *starts, ways=tuple(Way), depth=None):
    return Lineage.within(graph, starts, ways, depth)


def layered_edges(tables, width=50):
    """Pairs of table numbers: table 0 feeds the first layer, and each later table reads two of the layer before."""
    choose = random.Random(1)
    for number in range(1, tables):
        layer = (number - 1) // width
        before = range(1 + (layer - 1) * width, 1 + layer * width) if layer else [0]
        yield from ((source, number) for source in choose.sample(before, min(2, len(before))))


LAKE_DATABASES = {
    "raw": "customers addresses orders order_items products payments refunds shipments stock visits tickets reviews",
    "curated": "customers orders order_items payments visits tickets",
    "reference": "countries exchange_rates warehouses calendar couriers staff",
    "analytics": "newsletter revenue_by_tier daily_revenue best_sellers open_tickets daily_visits",
    "insights": "customer_360 campaigns forecast",
}
NEWSLETTER_SQL = "SELECT id, email\nFROM curated.customers\nWHERE country = 'Narnia' -- asked for by legal"


def whole_lake():
    """57 assets in five databases and a bucket. The guid of raw.orders is "raw/orders"."""
    edges, fields = [], {}
    for database, names in LAKE_DATABASES.items():
        for name in names.split():
            guid, label = f"{database}/{name}", f"{database}.{name}"
            fields[guid] = {"name": name, "label": label, "parent": Parent(database, "hive_db", database)}
            fields[guid] |= {"qualified_name": f"{label}@primary", "owner": f"{database}-team"}
            for column in ("id", "email" if name in ("customers", "newsletter", "customer_360") else "day", "country"):
                edges.append(f"{guid}.{column}")
                fields[edges[-1]] = {"label": f"{label}.{column}", "qualified_name": f"{label}.{column}@primary"}
            if database == "analytics":
                fields[guid]["attributes"] = {"tableType": "VIRTUAL_VIEW", "viewOriginalText": NEWSLETTER_SQL}
            elif database == "insights":
                fields[guid]["type"] = "bigquery_table"
            else:
                path = f"s3://lake/{guid}/"
                edges.append(f"s3/{guid}>{guid}")
                fields[f"s3/{guid}"] = {
                    "name": name,
                    "label": path,
                    "qualified_name": path,
                    "type": "aws_s3_v2_directory",
                }
    chain = ("raw/customers", "curated/customers", "analytics/newsletter", "insights/customer_360")
    for source, target in pairwise(chain):
        edges += [f"{source}>{target}", f"{source}.email>{target}.email", f"{source}.id>{target}.id"]
        fields[f"{target}.email"]["propagated"] = ("PII",)
    fields["raw/customers.email"]["classifications"] = ("PII",)
    fields["curated/orders"]["classifications"] = ("Finance",)
    edges += [f"raw/{name}>curated/{name}" for name in LAKE_DATABASES["curated"].split()]
    readers = {"customers": "revenue_by_tier", "orders": "daily_revenue", "order_items": "best_sellers"}
    readers |= {"tickets": "open_tickets", "visits": "daily_visits"}
    edges += [f"curated/{table}>analytics/{view}" for table, view in readers.items()]
    edges += ["raw/addresses>curated/customers", "reference/exchange_rates>curated/payments"]
    edges += ["analytics/daily_revenue>insights/forecast", "insights/customer_360>insights/campaigns"]
    return sketch(*edges, **fields)
