"""Runs a row of the table of tests."""

import pkgutil

from clexporter.model.probe import Figures
from clexporter.model.tests import ProbeTest
from clexporter.worker.probes.runtime.session import Session


def run_test(test: ProbeTest, session: Session) -> Figures:
    """Its module is imported only now, so that a quick probe does not pay for the deep tests."""
    function = pkgutil.resolve_name(f"clexporter.worker.probes.{test.function}")
    figures: Figures = function(session, *test.arguments)
    return figures
