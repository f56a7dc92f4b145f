"""`impact` and `audit` on a real PostgreSQL, which knows for itself what depends on a column."""

import json

SHOP = """
CREATE SCHEMA sales;
CREATE TABLE sales.people (id int, "Email" text, city text, joined date, score int, note text);
CREATE TABLE sales.orders (id int, person int, total numeric(10,2), day date, note text, shop int);
CREATE VIEW sales.buyers AS
    SELECT o.id, p."Email" AS code FROM sales.orders o JOIN sales.people p ON p.id = o.person WHERE o.total > 0;
CREATE VIEW sales.cities AS SELECT count(*) AS n FROM sales.people GROUP BY city HAVING max(score) > 1;
CREATE VIEW sales.ranked AS
    SELECT rank() OVER (PARTITION BY shop ORDER BY day) AS place FROM sales.orders
    WHERE EXISTS (SELECT FROM sales.people WHERE joined < day);
"""
DEPENDENTS = """
SELECT t.relname || '.' || a.attname, array_remove(array_agg(DISTINCT r.ev_class::regclass::text), NULL)
FROM pg_class t JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0
LEFT JOIN pg_depend d ON d.refobjid = t.oid AND d.refobjsubid = a.attnum LEFT JOIN pg_rewrite r ON r.oid = d.objid
WHERE t.relnamespace = 'sales'::regnamespace AND t.relkind = 'r' GROUP BY 1
"""


def test_impact_names_the_views_that_postgres_does(postgres, cli, atlas_settings, namespace):
    database = postgres.new_database()
    postgres.run(database, SHOP)
    source = {"type": "sql", "url": postgres.url(database), "namespace": namespace}
    tags = {"define": {"PII": {}}, "rules": [{"column": "email", "classification": "PII"}]}
    cli.configure({"atlas": atlas_settings, "sources": {"shop": source}, "tags": tags})
    cli("sync")
    with postgres.connect(database) as connection:
        expected = dict(connection.execute(DEPENDENTS).fetchall())
    drops = 'ALTER TABLE {} DROP "{}";'
    sql = "".join(drops.format(*name.split(".")) for name in expected)

    report = json.loads(cli("impact", "shop/sales", "--sql", "-", "--json", input=sql, expect=1).stdout)

    def parts(item):
        return item["qualified_name"].partition("@")[0].split(".")

    assert expected == {
        ".".join(parts(change)[1:]): [".".join(parts(item)[:2]) for item in change["dependents"] if item["certain"]]
        for change in report["changes"]
    }
    assert all(item["certain"] for change in report["changes"] for item in change["dependents"])
    widening = "ALTER TABLE sales.orders ALTER id TYPE int8, ALTER total TYPE numeric"
    assert "Checked 2 changes: nothing would break" in cli("impact", "shop/sales", "--sql", "-", input=widening).stdout
    said = cli("audit", "shop/sales", "--classification", "PII", expect=1).stdout
    assert "rule column=email" in said and f"derived: 1 gap\n    sales.buyers.code@{namespace}" in said
