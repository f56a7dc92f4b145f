"""The lineage page in Chromium, by real clicks and keys."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from bridge.graph.model import Parent, Way
from bridge.graph.page import NO_DETAILS, as_html
from bridge.graph.page.details import Details
from tests.graph.screen import box, boxes, find, focused, node, outside, overlapping, press, shown, smallest_letters
from tests.graph.sketches import LAKE_DATABASES, LINK, layered_edges, sketch, traced, whole_lake
from tests.support.browser import chromium, opened

pytestmark = pytest.mark.server
expect.set_options(timeout=30_000)

DESKTOP, PHONE = (1280, 720), (390, 844)
LAKE = whole_lake()
GROUPS = {*LAKE_DATABASES, "s3://lake"}
SHOP = sketch(
    *("raw>orders", "orders>mart", "mart>report", "orders>audit"),
    *("orders.id>mart.id", "orders.email>mart.contact", "mart.contact>report.address", "audit.note"),
    orders={"classifications": ("tag_tier",), "tag_values": {"tag_tier": "gold"}},
    mart={"owner": "analytics", "description": "One row an order"},
    **{"orders.email": {"classifications": ("PII",)}, "mart.contact": {"propagated": ("PII",)}},
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    with ExitStack() as pages:

        def show(graph, *starts, details=NO_DETAILS, size=DESKTOP, fragment="", **options):
            """Without starts, every table is one, as in the page of a whole source."""
            starts = starts or [guid for guid, asset in graph.assets.items() if not asset.is_path]
            path = tmp_path / "lineage.html"
            path.write_text(as_html(traced(graph, *starts, **options), LINK, details), encoding="utf-8")
            return pages.enter_context(opened(browser, path, size, fragment))

        yield show


def test_the_flow_runs_left_to_right_and_a_click_focuses(show):
    page = show(SHOP, "orders")
    assert box(page, "raw")["x"] < box(page, "orders")["x"] < box(page, "mart")["x"] < box(page, "report")["x"]
    expect(node(page, "orders").locator(".badge")).to_have_text(["tag_tier=gold", "PII"])

    node(page, "mart").locator(".name").click()
    panel = page.locator("#panel")
    for text in ("analytics", "One row an order", "mart@ns"):
        expect(panel).to_contain_text(text)
    expect(panel.get_by_role("link", name="Open in Atlas")).to_have_attribute("href", f"{LINK}mart")
    assert shown(page, ".card.faded") == {"audit"}

    press(page, "Start from here")
    assert shown(page) == {"raw", "orders", "mart", "report"}
    press(page, "Back to the start")
    assert "audit" in shown(page)
    page.locator("#canvas").click(position={"x": 5, "y": 5})
    expect(panel).to_be_hidden()


def test_depth_direction_and_search(show):
    page = show(SHOP, "orders")
    press(page, "Fewer steps")
    assert shown(page) == {"raw", "orders", "mart", "audit"}
    press(page, "Downstream")
    assert shown(page) == {"orders", "mart", "audit"}
    press(page, "More steps")
    assert shown(page) == {"orders", "mart", "audit", "report"}
    press(page, "Upstream")
    assert shown(page) == {"raw", "orders"}

    page.keyboard.press("/")
    page.keyboard.type("pii")
    expect(page.locator("#results .item .label")).to_have_text(["orders.email", "mart.contact"])
    page.locator("#results").get_by_text("mart.contact").click()
    expect(page.locator("#panel h2")).to_have_text("contact")
    expect(node(page, "mart.contact")).to_be_in_viewport()
    page.fill("#search", "no such thing")
    expect(page.locator("#results")).to_contain_text("Nothing")


def test_columns_unfold_and_show_their_edges(show):
    page = show(SHOP, "orders")
    before = box(page, "orders")
    expect(page.locator(".edge.of-columns")).to_have_count(0)
    node(page, "orders").get_by_text("2 columns").click()
    assert shown(page, ".row") == {"orders.id", "orders.email"}
    expect(page.locator(".edge.of-columns")).to_have_count(2)
    assert box(page, "orders")["y"] == pytest.approx(before["y"], abs=1)

    node(page, "orders.email").click()
    assert shown(page, ".row.traced") == {"orders.email", "mart.contact", "report.address"}
    expect(page.locator(".edge.traced")).to_have_count(2)
    expect(node(page, "mart.contact").locator(".badge.propagated")).to_have_text("PII")
    assert not overlapping(page)


def test_a_page_of_one_column_in_one_direction(show):
    page = show(SHOP, "orders.email", ways=[Way.DOWNSTREAM])
    assert shown(page, ".row") == {"orders.email", "mart.contact", "report.address"}
    assert shown(page) == {"orders", "mart", "report"}


def test_zoom_and_drag(show):
    page = show(SHOP, "orders")

    def drag(x, y, by):
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x, y + by, steps=3)
        page.mouse.up()

    def routes():
        return page.locator(".edge").evaluate_all("all => all.map(one => one.getAttribute('d'))")

    raw, orders, before = box(page, "raw"), box(page, "orders"), routes()
    drag(raw["x"] + 100, raw["y"] + 8, by=120)
    assert (box(page, "raw")["y"], box(page, "orders")) == (pytest.approx(raw["y"] + 120, abs=1), orders)
    assert len(set(routes()) - set(before)) == 1
    drag(20, 100, by=50)
    assert box(page, "orders")["y"] == pytest.approx(orders["y"] + 50, abs=1)
    press(page, "Zoom in")
    assert box(page, "orders")["width"] > 1.3 * orders["width"]
    page.mouse.move(400, 300)
    page.mouse.wheel(0, 1500)
    expect(page.locator("#world")).to_have_class("far")


def test_loops_lone_tables_and_wide_tables(show):
    graph = sketch("a>b", "b>c", "c>a", "c>c", "lone", *(f"a.c{number}" for number in range(45)))
    page = show(graph, "a", "lone")
    expect(page.locator(".edge")).to_have_count(4)
    press(page, "Columns")
    node(page, "a").get_by_text("Show 15 more").click()
    expect(page.locator(".row")).to_have_count(45)
    assert not overlapping(page)


def test_other_peoples_text_stays_text(show):
    text = "</script><!--<img src=x onerror=alert(1)>$script\u2028"
    hostile = dict.fromkeys(("name", "label", "qualified_name", "owner", "description", "type", "data_type"), text)
    hostile |= {"classifications": (text, "__proto__"), "terms": (text,), "parent": Parent(text, text, text)}
    view = {**hostile, "attributes": {"tableType": "VIEW", "viewQuery": "select a <img src=x onerror=alert(b)> c"}}
    graph = sketch("a>b", "a.x>b.x", *(f"t{number}" for number in range(12)), a=view, **{"a.x": hostile})
    overview = show(graph, fragment="#selected=<img src=x onerror=alert(1)>&direction=<img>&depth=-1&start=__proto__")
    assert shown(overview) == {text, "hive_table"}
    expect(overview.locator("#status")).to_have_text("The link names an asset that this page does not hold.")
    expect(overview.locator("img")).to_have_count(0)

    page = show(graph, "a")
    expect(page.locator("#panel pre")).to_have_text("select a <img src=x onerror=alert(b)> c")
    press(page, "Columns")
    page.fill("#search", "onerror")
    expect(page.locator("#results .item")).to_have_count(2)
    assert page.locator("#panel h2").text_content() == text
    assert "<img src=x" in page.title()
    expect(page.locator("img")).to_have_count(0)


def test_two_thousand_tables_stay_usable(show):
    page = show(sketch(*(f"t{a}>t{b}" for a, b in layered_edges(2000)), "t1999>t0", "t1500.id"), "t0")
    expect(page.locator(".card")).to_have_count(2000)
    assert not overlapping(page)
    page.fill("#search", "t1500")
    page.keyboard.press("Enter")
    node(page, "t1500").get_by_text("1 column").click()
    expect(node(page, "t1500.id")).to_be_in_viewport()
    assert page.locator(".detail").count() < 100
    press(page, "Start from here")
    press(page, "All steps")
    assert 3 <= len(shown(page)) < 20


def test_a_lake_opens_on_a_readable_overview(show):
    page = show(LAKE)
    assert shown(page) == GROUPS
    assert shown(page, ".row") == {asset.label for asset in LAKE.assets.values() if not asset.is_path}
    assert not outside(page, ".frame") and not overlapping(page)
    assert smallest_letters(page, ".row .column") >= 9
    expect(node(page, "raw.customers").locator(".badge")).to_have_text("PII")
    for meaning in ("BigQuery", "Hive or Glue", "S3", "upstream", "propagated", "more in Atlas"):
        expect(page.locator("#key").get_by_text(meaning)).to_be_in_viewport()

    node(page, "s3://lake").get_by_text("24 folders").click()
    expect(node(page, "s3://lake/raw/orders/")).to_contain_text("raw/orders/")
    node(page, "s3://lake").get_by_text("24 folders").click()
    node(page, "raw").get_by_text("12 tables").click()
    assert not any(label.startswith(("s3:", "raw.")) for label in shown(page, ".row"))
    expect(node(page, "raw").locator(".badge")).to_have_text("PII")


def test_many_databases_open_folded_and_fit_keeps_their_names(show):
    homes = {f"t{number}": {"parent": Parent(f"d{number}", "hive_db", f"d{number}")} for number in range(60)}
    page = show(sketch(*(f"t{number}>t{number + 1}" for number in range(59)), **homes))
    assert page.locator(".name").count() >= 24
    assert smallest_letters(page, ".name") >= 9
    press(page, "Fit")
    expect(page.locator(".from-afar .title")).to_have_count(60)
    assert smallest_letters(page, ".from-afar .title") >= 9
    assert not outside(page, ".frame") and not overlapping(page)


def test_a_selection_brings_its_path_into_view_and_direction_and_depth_act_on_it(show):
    page = show(LAKE)
    node(page, "curated.customers").click()
    assert len(shown(page)) == 10
    expect(node(page, "raw.customers").locator(".from-afar text")).to_have_text(["customers", "raw · table", "PII"])
    assert not outside(page, ".frame")
    for _ in range(3):
        press(page, "Zoom in")
    assert outside(page, ".frame")
    page.locator("#panel").get_by_text("analytics.newsletter").click()
    assert shown(page, ".card.faded") == {"analytics.revenue_by_tier"}
    assert not outside(page, ".card:not(.faded) .frame")

    press(page, "Downstream")
    assert shown(page) == {"analytics.newsletter", "insights.customer_360", "insights.campaigns"}
    press(page, "Fewer steps")
    assert shown(page) == {"analytics.newsletter", "insights.customer_360"}
    press(page, "Upstream")
    assert shown(page) == {"analytics.newsletter", "curated.customers"}
    assert shown(page, ".card.selected") == {"analytics.newsletter"}


@pytest.mark.parametrize(
    ("graph", "starts", "name"), [(LAKE, (), "raw"), (SHOP, ("orders",), "mart")], ids=["lake", "table"]
)
def test_back_to_the_start_restores_everything(show, graph, starts, name):
    page = show(graph, *starts)

    def everything():
        controls = [page.locator(part).inner_html() for part in ("#direction", "#depth", "#title", "#panel")]
        return page.url, page.input_value("#search"), controls, shown(page, ".card, .row"), boxes(page, ".frame")

    at_first = everything()
    node(page, name).locator(".fold").click()
    find(page, "email")
    for button in ("Downstream", "All steps", "Columns", "Zoom in", "Back to the start"):
        press(page, button)
    assert everything() == at_first

    node(page, name).locator(".name").drag_to(page.locator("#canvas"), target_position={"x": 200, "y": 30})
    assert everything() != at_first
    press(page, "Back to the start")
    assert everything() == at_first


def test_the_address_holds_the_selection(show):
    page = show(LAKE)
    find(page, "curated.customers.email")
    press(page, "Upstream")
    path = {"raw.customers.email", "curated.customers.email"}
    assert shown(page, ".row.traced") == path

    shared = show(LAKE, fragment=page.url[page.url.index("#") :])
    page.reload()
    for each in (page, shared):
        expect(each.locator("#panel h2")).to_have_text("email")
        assert shown(each, ".row.traced") == path
    page.go_back()
    expect(page.locator(".card")).to_have_count(4)
    page.go_back()
    expect(page.locator("#panel")).to_be_hidden()
    assert shown(page) == GROUPS
    page.go_forward()
    expect(page.locator("#panel h2")).to_have_text("email")


def test_a_view_shows_its_masked_sql_and_its_columns_their_classifications(show):
    page = show(LAKE, "analytics/newsletter")
    press(page, "All steps")
    card = node(page, "analytics.newsletter")
    expect(card).to_contain_text("analytics · view")
    expect(card.locator(".fold .badge.propagated")).to_have_text("PII")
    expect(page.locator("#panel > small")).to_have_text("View in analytics")
    assert page.locator("#panel pre").text_content() == "SELECT id, email\nFROM curated.customers\nWHERE country = ?"
    assert "Narnia" not in page.content()
    expect(page.locator("#panel .item", has_text="email").locator(".badge")).to_have_text("PII")


def test_the_search_lists_every_result(show):
    page = show(sketch(*(f"a.field{number}" for number in range(450))), "a")
    page.fill("#search", "field")
    expect(page.locator("#results > small")).to_have_text("450 results")
    items = page.locator("#results .item")
    for count in (200, 400, 450):
        expect(items).to_have_count(count)
        items.nth(count - 1).scroll_into_view_if_needed()
    items.last.click()
    assert not outside(page, ".row.selected")
    assert shown(page, ".row.selected") == {"a.field449"}


def test_a_table_with_neighbours_that_the_page_lacks_says_so(show):
    page = show(SHOP, "orders", details=Details(beyond={Way.UPSTREAM: {"mart"}}))
    assert shown(page, ".card:has(.beyond)") == {"mart"}
    expect(node(page, "mart").locator(".beyond text")).to_have_text("+ upstream")
    expect(page.locator("#panel .note")).to_have_count(0)
    node(page, "mart").locator(".name").click()
    expect(page.locator("#panel .note")).to_have_text(
        "In Atlas, this table has upstream neighbours that this page does not hold."
    )


def test_the_keyboard_pans_zooms_and_reaches_columns(show):
    page = show(SHOP, "orders")
    page.focus("#canvas")
    before = box(page, "orders")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowUp")
    after = box(page, "orders")
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((-80, 80), abs=1)
    page.keyboard.press("-")
    assert box(page, "orders")["width"] < 0.8 * before["width"]
    page.keyboard.press("0")
    assert box(page, "orders") == pytest.approx(before, abs=1)

    for key in "+++":
        page.keyboard.press(key)
    assert outside(page, ".frame")
    stops = []
    for key in ("Tab", "Tab", "Tab", "Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
        stops.append(focused(page))
        assert not outside(page, ":focus > .band, :focus > .detail > .name, :focus > .from-afar")
    assert stops[:2] + stops[4:] == ["raw", "orders", "orders.id", "orders.email", "orders.email"]
    assert shown(page, ".row.traced") == {"orders.email", "mart.contact", "report.address"}

    for _ in range(12):
        page.keyboard.press("ArrowDown")
    expect(page.locator("#canvas")).to_be_focused()


def test_the_keyboard_leads_from_the_overview_to_a_table(show):
    page = show(LAKE)
    node(page, "curated").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(node(page, "curated.customers")).to_be_focused()
    page.keyboard.press("Tab")
    assert "3 columns" in focused(page)


def test_nothing_overlaps_from_390_pixels_up(show):
    page = show(LAKE, size=PHONE)
    assert shown(page) == GROUPS
    assert smallest_letters(page, ".name") >= 9
    assert not outside(page, ".frame")
    press(page, "Key")
    expect(page.locator("#key")).to_be_visible()
    find(page, "analytics.newsletter.email")
    assert not outside(page, ".card:not(.faded) .frame")
    parts = "h1, #reset, #search, .group, #status, #key li, #canvas, #panel"
    for width in (390, 480, 600, 761, 900, 1280):
        page.set_viewport_size({"width": width, "height": 720})
        assert not overlapping(page, parts) and not overlapping(page), width
        page.fill("#search", "curated")
        assert not outside(page, f"{parts}, #results", of="body"), width
