"""A real browser, which may reach only the service."""

import contextlib

from playwright.sync_api import sync_playwright

from tests.servers import program

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextlib.contextmanager
def browsing(url, **options):
    """A page, which must log no error, open no dialog and ask for nothing beyond the service."""
    faults = []
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program("chromium"), args=QUIET) as browser,
    ):
        context = browser.new_context(viewport={"width": 1050, "height": 900}, **options)
        context.route(
            lambda asked: not asked.removeprefix("blob:").startswith(url),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield context.new_page()
    assert faults == []
