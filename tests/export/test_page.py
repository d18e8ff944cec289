"""The exported page in a real browser, where Chromium and its driver are installed."""

import shutil

import pytest

from lutui.replay.explainer import QUOTE
from lutui.replay.run import Setup

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and its driver")

# Each list's names in the order in which they are drawn.
LISTS = """
const lists = [];
for (const tile of document.querySelectorAll('.item')) {
  const box = tile.getBoundingClientRect();
  (lists[tile.style.getPropertyValue('--lane')] ??= []).push([box.x + box.y, tile.title]);
}
return lists.map((tiles) => tiles.sort((a, b) => a[0] - b[0]).map((tile) => tile[1]));
"""


class Browser:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def open(self, path, width=1200, height=800):
        phone = width < 600
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        self.driver.get(path.absolute().as_uri())

    def text(self, id):
        return self.run("return document.getElementById(arguments[0]).textContent", id)

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def tap(self, id, across=0.5):
        box = self.run("return document.getElementById(arguments[0]).getBoundingClientRect()", id)
        point = {"x": box["x"] + across * box["width"], "y": box["y"] + 20}
        for kind, points in ("touchStart", [point]), ("touchEnd", []):
            event = {"type": kind, "touchPoints": points}
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", event)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in "headless", "no-sandbox", "disable-dev-shm-usage", "force-prefers-reduced-motion":
        options.add_argument(f"--{flag}")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")  # there is no network
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield Browser(driver)
        assert driver.get_log("browser") == []


def test_keys_step_through_the_apps_frames(browser, export):
    run = Setup.of("demo").open()
    browser.open(export("a.html", "demo", "--from", 7, "--to", 9))
    for cursor in run.cursors(7, 9):
        browser.press(Keys.RIGHT)
        assert browser.text("sentence") == run.explainer.sentence(cursor).replace(QUOTE, "")
        assert browser.text("caption") == run.caption(cursor.number)
        orders = [cursor.lists.orders[spec] for spec in run.drawn]
        assert browser.run(LISTS) == [[run.trace.names[i] for i in order] for order in orders]
    browser.press(Keys.HOME, Keys.DOWN, Keys.DOWN)
    assert browser.text("sentence").startswith("pig is requested")
    browser.press(Keys.UP)
    assert browser.text("sentence").startswith("gnu is requested")
    browser.press(Keys.END, Keys.LEFT, " ")
    assert browser.text("play") == "Pause"


def test_a_lists_role_follows_the_steps(browser, export):
    run = Setup.of("demo", algorithm="hedge").open()
    browser.open(export("a.html", "demo", "--algorithm", "hedge"))
    browser.press(Keys.END)
    assert run.role(run.at(len(run.trace)), "hedge") in browser.text("roles")


def test_taps_step_on_a_phone_where_everything_fits_the_width(browser, export):
    browser.open(export("a.html", "demo", "--to", 9), 360, 740)
    for place, step in (("next",), 1), (("lists", 0.8), 2), (("lists", 0.1), 1), (("back",), 0):
        browser.tap(*place)
        assert browser.run("return document.getElementById('slider').value") == str(step)
    assert browser.run(
        "return [...document.querySelectorAll('main, footer, .item, nav *')].every((each) =>"
        " each.getBoundingClientRect().right <= 360 && each.scrollWidth <= each.clientWidth)"
    )


def test_users_text_stays_text(browser, export, awkward):
    path, names, captions = awkward
    browser.open(export("a.html", path), 360, 740)
    assert browser.driver.title == "</title> & {$_}" and browser.text("caption") == captions[0]
    browser.press(Keys.END)
    assert browser.text("caption") == captions[1] and set(names) < set(browser.run(LISTS)[0])
    assert browser.run("return document.querySelectorAll('img, script').length") == 2
    assert browser.run("return document.querySelector('main').scrollWidth") <= 360
