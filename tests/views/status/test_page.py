import pytest

from clexporter.model.driver import Driver, DriverStatus, Listing
from clexporter.model.host import Host
from clexporter.views.status.page import render
from tests.simulator import Flip, gpu
from tests.views.status.hosts import NOW, healthy_card, troubled_host

MARKUP = '"></title><img src=x onerror=alert(1)><script>alert(1)</script>{{ 7 * 7 }}'

_WORST_CONTRAST = """() => {
  const light = colour => colour.match(/[0-9.]+/g).slice(0, 3).map(part => part / 255)
    .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
  return Math.min(...[...document.querySelectorAll("body *")].map(element => {
    const ground = getComputedStyle(element.closest("aside, .cards, body")).backgroundColor;
    const ratio = light(getComputedStyle(element).color) / light(ground);
    return Math.max(ratio, 1 / ratio);
  }));
}"""


def show(tab, host):
    tab.set_content(render(host, NOW).decode())


def text_of(element):
    """What is on show, on one line."""
    return " ".join(element.inner_text().split())


def test_daemon_shows_a_lost_card_and_a_wrong_result_first(machine, tab):
    cards = [gpu(1, CL_DEVICE_NAME=MARKUP), gpu(2), gpu(3)]
    driver = machine.add_driver("acme", *cards)
    driver.set_faults(1, flip=Flip("integer"))
    machine.devices()
    driver.set_devices(*cards[:2])
    daemon = machine.serve()
    states = {"0000:03:00.0": "missing", "0000:02:00.0": "failed", "0000:01:00.0": "healthy"}
    daemon.wait_for(lambda metrics: {card: metrics.state(card) for card in states} == states)

    fetched = []
    tab.on("request", lambda request: fetched.append(request.url))
    tab.goto(daemon.url)
    missing, failed, healthy = tab.locator("details", has_text=":00.0").all()
    assert text_of(missing).startswith("Missing 0000:03:00.0")
    assert "Last error Wrong result" in text_of(failed)
    assert MARKUP in text_of(healthy)
    assert "memory read" not in text_of(healthy)
    healthy.locator("summary").click()
    assert "memory read" in text_of(healthy)
    assert fetched == [f"{daemon.url}/"]


def test_states_come_worst_first_each_with_its_word_and_shape(tab):
    show(tab, troubled_host())
    assert text_of(tab.locator("h1")) == "3 of 5 devices need attention"
    badges = tab.locator("summary .state").all()
    assert list(map(text_of, badges)) == ["Missing", "Failed", "Degraded", "Unknown", "Healthy"]
    shapes = {tab.inner_html(badge.locator("use").get_attribute("href")) for badge in badges}
    assert len(shapes) == len(badges)


def test_card_tells_its_faults_figures_sensors_and_checks(tab):
    show(tab, troubled_host())
    card = text_of(tab.locator("details", has_text="0000:b0:00.0"))
    for expected in (
        "Its link has 8 of 16 lanes.",
        "fp32 is 20% slow.",
        "Cleared by a reading at full width, clexporter rebaseline 0000:b0:00.0 or clexporter",
        "Last error Timeout, 2 h ago. It printed Acme A1.",
        "132 compute units covered, 1 slow. 78.0 GiB swept, 0 bad words.",
        "5 min of fp32, sagged 3.1%.",
        "fp32 52.0 Top/s 80%",
        "Power 312 of 700 W Utilization 0%",
        "ECC errors 2 corrected, 0 uncorrected",
        "Slurm job 4711",
        "Last good probe 3 min ago",
    ):
        assert card.count(expected) == 1, expected


def test_host_tells_what_is_wrong_beside_its_cards(tab):
    host = troubled_host()
    show(tab, host)
    pause, count, driver, sensors, state = map(text_of, tab.locator("aside").all())
    assert pause.startswith("Paused for another 50 min.")
    assert count.startswith("4 of 5 expected cards present.")
    assert driver.endswith(host.listings[0].cure)
    assert sensors.endswith("They printed Acme A1.")
    assert state.startswith("The state is not being stored. Cannot write Acme A1.")


def test_sound_host_is_quiet(tab):
    show(tab, Host(cards=tuple(map(healthy_card, range(8))), listed=True))
    assert text_of(tab.locator("h1")) == "All 8 devices are healthy"
    assert tab.locator("aside, details[open]").count() == 0


def test_empty_page_says_what_to_do(tab):
    show(tab, Host(listed=True))
    assert "No OpenCL driver is installed. Install" in text_of(tab.locator("main"))
    listing = Listing(Driver("acme", "", ""), DriverStatus.NO_DEVICES)
    show(tab, Host(listings=(listing,), listed=True))
    assert listing.cure in text_of(tab.locator("main"))


def test_text_from_drivers_stays_text(tab):
    show(tab, troubled_host())
    elements = tab.locator("*").count()
    show(tab, troubled_host(text=MARKUP))
    assert tab.locator("*").count() == elements
    assert MARKUP in text_of(tab.locator("summary").first)


@pytest.mark.parametrize("width", [320, 720, 1280])
def test_64_cards_with_long_names_need_no_sideways_scrolling(tab, width):
    tab.set_viewport_size({"width": width, "height": 800})
    show(tab, troubled_host(64, text="W" * 256))
    assert tab.locator("details").count() == 64
    assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_light_and_dark_are_both_legible(tab):
    show(tab, troubled_host())
    grounds = set()
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        grounds.add(tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert tab.evaluate(_WORST_CONTRAST) >= 4.5  # WCAG's level AA
    assert len(grounds) == 2
