"""Serving a page, and using it as a person does."""

import base64
import threading
from contextlib import contextmanager

from selenium.webdriver.support.wait import WebDriverWait

from espnet_pgpt.web import pages


@contextmanager
def served(app):
    """Yield the address of a real server."""
    server, listener = pages.server_of(app), pages.listen("127.0.0.1", [0])
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        yield pages.url_of(listener)
    finally:
        server.should_exit = True
        thread.join()


class Page:
    def __init__(self, browser):
        self.browser, self.run = browser, browser.execute_script

    def wait(self, condition):
        return WebDriverWait(self.browser, 120, 0.1).until(lambda _: condition())

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        """Wait until an element shows some text."""
        return self.wait(lambda: self.find(selector).text)

    def press(self, selector):
        element = self.find(selector)
        self.wait(lambda: element.is_enabled() and element.is_displayed())
        element.click()

    def type(self, selector, text):
        self.run("arguments[0].value = arguments[1]", self.find(selector), text)

    def blob(self, url):
        """Return what a `blob:` address holds. It needs `keep_blobs`."""
        content = self.run("return blobs[arguments[0]].bytes().then(b => b.toBase64())", url)
        return base64.b64decode(content)

    def keep_blobs(self):
        keep = """{
            const create = URL.createObjectURL; window.blobs = {};
            URL.createObjectURL = b => { const url = create(b); blobs[url] = b; return url };
        }"""
        self.browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": keep})

    def use_phone(self):
        screen = {"width": 360, "height": 560, "deviceScaleFactor": 1, "mobile": True}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def fits_phone(self):
        return self.run("return document.documentElement.scrollWidth") <= 360

    def in_view(self, selector):
        box = self.run("return arguments[0].getBoundingClientRect()", self.find(selector))
        return (
            box["height"] > 0
            and box["top"] > -1
            and box["bottom"] < self.run("return innerHeight") + 1
        )
