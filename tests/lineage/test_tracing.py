"""From SQL that is hard to trace to the edges and warnings of a sync."""

from tests.lineage.lake import at


def test_hard_sql_gives_exact_edges_or_says_what_it_lacks(lake):
    lake.add("people", "id", "email", "doc")
    lake.add("scrubbed", "id", "note")
    row = "SELECT CAST(ROW(id, email) AS ROW(id varchar, email varchar)) p FROM people"
    lake.add_view("one_field", f"WITH r AS ({row}) SELECT p.id AS id FROM r", "id")
    lake.add_view("partly", "SELECT id, novel(email OF 'a-secret') AS note FROM people", "id", "note")
    json_table = """SELECT people.id, j.q AS note FROM people,
        LATERAL JSON_TABLE( people.doc, '$[*]' AS json_table_path_0
        COLUMNS ( q integer PATH '$."q"' ) ) j;"""
    lake.add("from_json", "id", "note", kind="view", query=lake.query(json_table)._replace(dialect="postgres"))
    external = """CREATE TABLE scrubbed AS USING EXTERNAL FUNCTION scrub(v VARCHAR) RETURNS VARCHAR LAMBDA 'scrubber'
        WITH c AS (SELECT id, email FROM people) SELECT id, scrub(email) AS note FROM c"""
    lake.flows = [lake.query(external, at(1))]

    report = lake.sync()

    assert lake.edges("one_field.id") == {("people.id", "one_field.id")}
    assert lake.edges("scrubbed.note") == {("people.email", "scrubbed.note")}
    assert lake.edges("from_json.note") == {("people.doc", "from_json.note")}
    assert (lake.edges("partly"), lake.edges("partly.note")) == ({("people", "partly")}, set())
    assert lake.edges("partly.id") == {("people.id", "partly.id")}
    (warning,) = report.warnings
    assert "may be incomplete for 'note': the parser cannot read a part of its expression" in warning.cause
    assert "a-secret" not in warning.cause
    assert lake.gaps() == {("untraced", "partly")}

    again = lake.sync()
    assert (again.counts["lineage_untraced"], again.warnings, again.exit_status) == (1, [], 0)
