"""The exported page in a real browser, where Chromium and its driver are installed."""

import os
import shutil

import pytest

from lutui.replay import quiz
from lutui.replay.explainer import QUOTE
from lutui.replay.run import Setup, course

webdriver = pytest.importorskip("selenium.webdriver")
wait = pytest.importorskip("selenium.webdriver.support.wait")
Keys = webdriver.Keys
CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="needs chromium and its driver")

LAPTOP, PHONE = (1366, 650), (360, 640)

# Each list's names in the order in which they are drawn.
LISTS = """
return [...document.querySelectorAll('.tiles')].map((row) => [...row.querySelectorAll('.item')]
  .sort((a, b) => a.offsetLeft - b.offsetLeft).map((tile) => tile[arguments[0] ?? 'title']));
"""

# Presses → to the end. Gives each request that it meets, and what is out of sight at any step.
WALK = """
const all = (selector) => [...document.querySelectorAll(selector)];
function inSight(element) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const corners = [[left + 3, top + 3], [right - 3, bottom - 3]];
  const whole = element.scrollWidth <= element.clientWidth + 3 || element.dataset.mark;
  return whole && corners.every((at) => element.contains(document.elementFromPoint(...at)));
}
const places = new Set(), faults = [];
for (let more = true; more; ) {
  const place = `${document.title}: ${all('#place')[0].textContent}`;
  const requested = all('.tiles .requested');
  if (!place.endsWith('Start') && requested.length !== all('.list').length) faults.push(place);
  const wanted = [...requested, ...all('.cost, #code .current, #words, #next, ' + arguments[0])];
  for (const element of wanted) {
    const cut = element.scrollHeight > element.clientHeight + 9;
    if (element.textContent && (cut || !inSight(element))) {
      faults.push(`${place}: ${element.textContent}`);
    }
  }
  places.add(place);
  more = !all('#next')[0].disabled;
  document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowRight', bubbles: true }));
}
return [[...places], faults];
"""


class Browser:
    def __init__(self, driver):
        self.driver, self.run = driver, driver.execute_script

    def open(self, path, size=LAPTOP):
        (width, height), phone = size, size == PHONE
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        self.driver.get(path.absolute().as_uri())

    def wait_for(self, condition):
        wait.WebDriverWait(self.driver, 60, 0.02).until(lambda _: self.run(f"return {condition}"))

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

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
    flags = ["headless", "disable-dev-shm-usage", "force-prefers-reduced-motion", "no-proxy-server"]
    flags.append("hide-scrollbars")  # a phone's lie over the text for a moment
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")  # Chromium will not start as root with one
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")  # there is no network
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        driver.set_script_timeout(300)
        yield Browser(driver)
        assert driver.get_log("browser") == []


def test_every_step_of_the_course_keeps_the_item_the_costs_and_the_line_in_sight(browser, export):
    page = export("a.html", "scene-list", "--course")
    expected = []
    for name, title in course().items():
        size = len(Setup.of(name).open().trace)
        requests = (f"Request {number} of {size}" for number in range(1, size + 1))
        expected += [f"{title}: {place}" for place in ("Start", *requests)]
    for size in LAPTOP, PHONE:
        browser.open(page, size)
        assert "The problem" in browser.text("definitions")
        browser.click("#contents a")
        assert browser.run(WALK, "#captions") == [expected, []], size


@pytest.mark.parametrize("options", ["access --to 25", "demo --to 9 --rival mtf,bit,transpose"])
def test_long_names_and_many_rivals_stay_in_sight_on_a_phone(browser, export, options):
    browser.open(export("a.html", *options.split()), PHONE)
    places, faults = browser.run(WALK, "#coin, #title")
    assert len(places) > 9 and not faults
    assert all(len(set(names)) == len(names) for names in browser.run(LISTS, "textContent"))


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
    assert browser.text("place") == "Request 8 of 80"
    browser.press(Keys.UP, " ")
    assert (browser.text("place"), browser.text("play")) == ("Request 7 of 80", "Pause")
    browser.click("#back")
    browser.press(" ")  # presses that button again
    assert (browser.text("place"), browser.text("play")) == ("Start", "Play")


def test_the_place_survives_reload_and_back(browser, export):
    browser.open(export("a.html", "scene-thrifty", "--course"))
    browser.click("#contents a")
    browser.press(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    browser.wait_for("location.hash == '#scene=1&request=2&step=2'")
    before = browser.driver.title, browser.text("place"), browser.text("sentence")
    browser.driver.refresh()
    browser.click("#open")
    browser.click("#contents a:nth-child(2)")
    assert "hedge" in browser.driver.title
    browser.press(Keys.END)
    assert "Chance that hedge has it last" in browser.text("panels")
    assert "chance of away" in browser.text("lists")
    browser.run("history.go(-2)")
    browser.wait_for("document.title.includes('thrifty')")
    assert (browser.driver.title, browser.text("place"), browser.text("sentence")) == before


def test_an_exercise_asks_before_it_shows(browser, export):
    run = Setup.of("scene-list").open()
    cost, position = quiz.questions(run, run.frames_of(1))
    browser.open(export("a.html", "scene-list", "--exercise"))
    browser.press(Keys.END)
    assert browser.text("sentence") == f"{cost.given} {cost.text}"
    assert browser.text("caption") == run.caption(0) and "cost 0" in browser.text("lists")
    browser.press("5", Keys.ENTER)
    assert browser.text("verdict") == f"Right. {cost.solution}"
    assert browser.run(LISTS) == [list(run.trace.names)]
    browser.press("2", Keys.ENTER)
    assert browser.text("verdict") == f"Not 2. {position.solution}"
    assert "cost 5" in browser.text("lists")
    browser.press(Keys.END)
    assert browser.text("sentence").startswith("Request 2 is for eel.")


def test_taps_step_and_start_the_quiz_on_a_phone(browser, export):
    browser.open(export("a.html", "scene-repair-ii"), PHONE)
    assert browser.run("return document.querySelector('.tiles .watched').title") == "ant"
    for place, step in (("next",), 1), (("lists", 0.8), 2), (("lists", 0.1), 1), (("quiz",), 1):
        browser.tap(*place)
        browser.wait_for(f"document.getElementById('slider').value == {step}")
    browser.wait_for("document.getElementById('sentence').textContent.endsWith('cost ALG?')")


def test_users_text_stays_text(browser, export, awkward):
    path, names, captions = awkward
    browser.open(export("a.html", path))
    assert browser.driver.title == "</title> & {$_}" and browser.text("caption") == captions[0]
    browser.press(Keys.END)
    assert browser.text("caption") == captions[1] and set(names) < set(browser.run(LISTS)[0])
    assert browser.run("return document.querySelectorAll('img, script').length") == 2
