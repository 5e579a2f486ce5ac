"""Headless Chromium. `browser` is one a module; `tab` is a fresh page that fails its test on a script error."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "msedge")
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync"]  # fmt: skip
PATIENCE = 30_000


def find_browser():
    return next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def launched():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=FLAGS)


@contextmanager
def opened_tab(browser, **options):
    """A page that can reach loopback only. `page.faults` lists script errors, policy breaches and what was stopped."""
    with browser.new_context(**{"locale": "en-US", "viewport": {"width": 1360, "height": 860}} | options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.faults = faults = []

        def stop(route):
            faults.append(f"asked for {route.request.url}")
            route.abort()

        context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", stop)
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page


@pytest.fixture(scope="module")
def browser():
    # Not for the session: while Playwright runs, its event loop stops other tests from starting their own.
    if not find_browser():
        pytest.skip(f"No browser is installed. Put one of {', '.join(NAMES)} on PATH to run this test.")
    with launched() as chromium:
        yield chromium


@pytest.fixture
def tab(browser):
    with opened_tab(browser) as page:
        yield page
        assert page.faults == []
