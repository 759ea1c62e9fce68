"""A row of the tables of tests."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from clexporter.model.device import Device
from clexporter.model.probe import Figures

if TYPE_CHECKING:
    from clexporter.worker.probes.runtime.session import Session


@dataclass(frozen=True)
class Case:
    name: str
    run: Callable[["Session"], Figures]
    applies: Callable[[Device], bool | None] = lambda device: True


class Inconclusive(Exception):
    """The settings or the driver stand in the way, which is no fault of the device's."""
