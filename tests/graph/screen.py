"""Reads and operates the lineage page in a browser."""

from itertools import combinations


def node(page, name):
    return page.locator("#cards").get_by_label(name, exact=True)


def box(page, name):
    return node(page, name).locator(".frame").bounding_box()


def shown(page, selector=".card"):
    return set(page.locator(selector).evaluate_all("all => all.map(one => one.getAttribute('aria-label'))"))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def boxes(page, selector):
    every = page.locator(selector).evaluate_all("all => all.map(one => one.getBoundingClientRect().toJSON())")
    return [box for box in every if box["width"]]


def overlapping(page, selector=".frame"):
    return [
        (a, b)
        for a, b in combinations(boxes(page, selector), 2)
        if a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]
    ]


def outside(page, selector, of="#canvas"):
    (frame,), inner = boxes(page, of), boxes(page, selector)
    assert inner, f"Nothing matches {selector}"
    return [
        box
        for box in inner
        if min(box["left"] - frame["left"], box["top"] - frame["top"]) < -1
        or max(box["right"] - frame["right"], box["bottom"] - frame["bottom"]) > 1
    ]


def smallest_letters(page, selector):
    """In pixels on the screen."""
    size = "one => parseFloat(getComputedStyle(one).fontSize) * one.getScreenCTM().a"
    return min(page.locator(selector).evaluate_all(f"all => all.map({size})"))


def find(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")


def focused(page):
    return page.evaluate("document.activeElement.getAttribute('aria-label') ?? document.activeElement.textContent")
