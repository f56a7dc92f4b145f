"""Headless Chromium, driven by Playwright and kept off the network."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_PACKAGES = ("chromium", "fonts-liberation", "libatomic1")  # The last is for Playwright's driver.
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


def chromium_path():
    """Root gets Debian's package installed; anyone else is told to install it."""
    if found := next(filter(None, map(shutil.which, _NAMES)), None):
        return found
    if not (hasattr(os, "geteuid") and os.geteuid() == 0 and shutil.which("apt-get")):
        raise RuntimeError("The page's tests need Chromium on PATH. Install it, e.g.: sudo apt-get install chromium")
    # One broken repository fails the update, though Debian's own may be in order.
    updated = _apt_get("update")
    installed = _apt_get("install", "--yes", "--no-install-recommends", *_PACKAGES)
    if found := shutil.which("chromium"):
        return found
    raise RuntimeError(f"Chromium could not be installed. apt-get said: {(updated.stderr + installed.stderr)[-2000:]}")


def _apt_get(*arguments):
    """On a new machine another install may still hold the lock."""
    command = ["apt-get", "-o", "DPkg::Lock::Timeout=300", "-o", "Acquire::Retries=3", *arguments]
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@contextmanager
def chromium():
    program = chromium_path()  # First, since Playwright's driver may need what this installs.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def opened(browser, path, size=(1280, 720), fragment=""):
    """The page of a file. An error, a dialog or a request for anything else fails the block."""
    faults = []
    with browser.new_context(viewport={"width": size[0], "height": size[1]}, offline=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on(
            "request", lambda request: None if request.url.startswith(path.as_uri()) else faults.append(request.url)
        )
        page.goto(path.as_uri() + fragment)
        assert not faults, faults
        yield page
    assert not faults, faults
