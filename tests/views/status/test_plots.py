from clexporter.model.history import History, Point
from clexporter.model.probe import Outcome
from clexporter.views.status import plots


def plot_of(*probes):
    """Each probe is a figure, or an outcome without one."""
    points = [
        Point(0, probe) if isinstance(probe, Outcome) else Point(0, Outcome.OK, {"fp32": probe})
        for probe in probes
    ]
    (plot,) = plots.of(History(recent=tuple(points)))
    return plot


def test_noise_looks_flat_and_a_loss_fills_the_height():
    assert plot_of(1000, 1001, 999).line == "M0 20 120 20 240 20"
    assert plot_of(1000, 1000, 500).line == "M0 0 120 0 240 40"


def test_failed_probe_is_marked_and_a_skipped_one_is_not():
    assert plot_of(1, Outcome.BUSY, Outcome.CRASH, 1).failures == "M120 0v40"


def test_lone_figure_is_visible():
    assert plot_of(1).line == "M240 20h-8"
