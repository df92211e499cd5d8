"""The pages, driven in headless Chromium."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import pytest
from reviews import copy_saved_run
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait
from world import generate_facts, write_jsonl

from relmine import Antecedent, Entity, Evidence

MARKUP = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
CHROMIUM_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)


class Browser(webdriver.Chrome):
    def find_all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def get_texts(self, selector):
        """Poll, since on a loaded machine the driver can respond before the page exists."""
        script = (
            "return Array.from(document.querySelectorAll(arguments[0]), node => node.innerText)"
        )
        return WebDriverWait(self, 30, 0.02).until(lambda _: self.execute_script(script, selector))

    def get(self, url):
        self.navigate(partial(super().get, url))

    def navigate(self, action):
        """Call `action`, and wait until it has loaded a new page."""
        self.execute_script("window.isStale = true")
        action()
        # Between two pages, there can be an empty one that is complete.
        script = (
            "return !window.isStale && document.readyState == 'complete' && !!document.links[0]"
        )
        WebDriverWait(self, 30, 0.02).until(lambda _: self.execute_script(script))

    def press_key(self, key):
        self.navigate(webdriver.ActionChains(self, 0).send_keys(key).perform)


@pytest.fixture
def browser(tmp_path):
    with open_browser(tmp_path) as browser:
        yield browser


@contextmanager
def open_browser(download_directory):
    binary = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (binary and (driver := shutil.which("chromedriver"))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS.split() + ["--no-sandbox"] * is_root:
        options.add_argument(flag)
    options.add_experimental_option(
        "prefs", {"download.default_directory": str(download_directory)}
    )
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with Browser(options, webdriver.ChromeService(driver)) as browser:
        yield browser
        assert [line for line in browser.get_log("browser") if line["level"] == "SEVERE"] == []


def test_review_undo_restart_and_export(browser, start_server, copied, extractor, tmp_path):
    facts = list(generate_facts(10, extractor.fingerprint))
    evidence = Evidence(
        MARKUP,
        f"😀 {MARKUP} met T0.",
        0,
        (2, 2 + len(MARKUP)),
        (len(MARKUP) + 7, len(MARKUP) + 9),
        1,
        tail_antecedent=Antecedent(f"{MARKUP} Telk grew.", 0, (len(MARKUP) + 1, len(MARKUP) + 5)),
    )
    facts[0] = replace(facts[0], head=Entity(None, MARKUP), status="conflict", evidence=(evidence,))
    server = start_server(copied.path, "--facts", write_jsonl(tmp_path / "facts.jsonl", facts))
    browser.get(server.login_url)
    browser.navigate(
        lambda: Select(browser.find_all("[name=status]")[0]).select_by_value("conflict")
    )
    assert browser.get_texts("#fact mark") == ["Telk", MARKUP, "T0"]
    assert browser.get_texts("#fact .antecedent") == [f"Earlier: {MARKUP} Telk grew."]
    assert (browser.find_all("main img, main script"), browser.title) == ([], "Review · relmine")
    browser.press_key("a")
    assert browser.get_texts("h1") == ["Nothing is left here"]

    browser.get(server.url)
    shown_heads = []
    for key in "arsr":
        shown_heads += browser.get_texts("h1 .head")
        browser.press_key(key)
    browser.press_key("u")
    assert (len(set(shown_heads)), browser.get_texts("h1 .head")) == (4, shown_heads[3:])

    server.kill()
    browser.get(start_server(copied.path).login_url)
    assert (
        browser.get_texts("#counts p")[0]
        == "2 accepted, 1 rejected, 1 skipped; 6 left in this queue"
    )
    assert browser.get_texts("h1 .head") == shown_heads[3:]
    browser.find_element(By.LINK_TEXT, "CSV").click()
    WebDriverWait(browser, 30, 0.05).until(lambda _: (tmp_path / "accepted.csv").exists())
    rows = (tmp_path / "accepted.csv").read_text("utf-8-sig").splitlines()
    assert (len(rows), rows[2].split(",")[0]) == (3, shown_heads[0])

    browser.navigate(browser.find_element(By.LINK_TEXT, "Report").click)
    browser.switch_to.frame(0)
    assert browser.get_texts(".checked")[0].startswith("Reviewed precision: ")


def test_two_sessions_back_navigation_and_double_click(browser, start_server, tmp_path):
    run = copy_saved_run(tmp_path / "run")
    server = start_server(
        run.path, "--facts", write_jsonl(tmp_path / "facts.jsonl", generate_facts(10))
    )
    browser.get(server.login_url)
    with open_browser(tmp_path) as other:
        other.get(server.login_url)
        assert other.get_texts("h1") != browser.get_texts("h1")
        for key in "aur":
            browser.press_key(key)
        other.press_key("s")
        other.press_key("u")
        assert not other.find_all("[name=number]")[0].is_enabled()
    browser.navigate(browser.back)
    assert browser.get_texts("#decision")[0].startswith("You already rejected")
    browser.press_key("s")
    assert browser.get_texts("#counts p")[0].startswith("0 accepted, 1 rejected, 0 skipped")

    # The clock is frozen, so the second click is a double click however slowly the page loads.
    browser.execute_cdp_cmd(
        "Page.addScriptToEvaluateOnNewDocument", {"source": "Date.now = () => 1"}
    )
    browser.get(server.url)
    browser.navigate(browser.find_all(".accept")[0].click)
    browser.find_all(".accept")[0].click()
    browser.press_key("s")
    assert browser.get_texts("#counts p")[0].startswith("1 accepted, 1 rejected, 1 skipped")


def test_prediction_batch_try_page_and_bag_pages(browser, start_server, copied, names):
    server = start_server(copied.path)
    browser.get(server.login_url)
    browser.get(server.url + "/?queue=informative")
    WebDriverWait(browser, 60, 0.05).until(lambda _: browser.find_all("#fact"))
    assert browser.find_all("[name=queue]")[0].get_attribute("value") == "informative"
    assert len(browser.get_texts("#fact mark")) >= 2

    browser.navigate(browser.find_element(By.LINK_TEXT, "Try it").click)
    text = f"{names[0]} works in {names[2]}.\n\n</textarea>{MARKUP}"
    browser.navigate(
        lambda: browser.find_all("textarea")[0].send_keys(text, Keys.CONTROL, Keys.ENTER)
    )
    assert browser.get_texts("#mentions .linked") == [names[0], names[2]]
    assert browser.get_texts(".result .relation") == ["works_in"]
    assert browser.find_all("textarea")[0].get_property("value") == text
    assert browser.find_all("main img, main script") == []

    browser.navigate(browser.find_element(By.LINK_TEXT, "Bags").click)
    browser.navigate(browser.find_element(By.LINK_TEXT, "born_in").click)
    first = browser.get_texts("h3")
    browser.navigate(browser.find_element(By.LINK_TEXT, "Next").click)
    assert len({*first, *browser.get_texts("h3")}) == 50
