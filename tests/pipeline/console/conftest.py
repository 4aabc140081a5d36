from urllib.parse import urlsplit

import pytest

from tests.browser import CHROMIUM, chromium


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("the console's tests need chromium on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_page(browser):
    """Opens a link. Afterwards no page may have thrown, or have asked anything of any other address."""
    contexts, asked, allowed, errors = [], set(), set(), []

    def opened(link, size):
        contexts.append(context := browser.new_context(**size))
        context.set_default_timeout(90_000)
        context.on("request", lambda request: asked.add(urlsplit(request.url.removeprefix("blob:")).netloc))
        allowed.add(urlsplit(link).netloc)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.goto(link)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert errors == []
    assert asked == allowed
