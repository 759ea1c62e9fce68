"""The snapshot: all that is known of this host at one moment."""

from dataclasses import dataclass, field

from clexporter.model.device import Device
from clexporter.model.driver import Listing
from clexporter.model.probe import Figures, Outcome, ProbeResult


@dataclass(frozen=True, slots=True)
class Card:
    """A device that has been seen here, whether or not it still is."""

    device: Device
    present: bool = True
    runs: dict[Outcome, int] = field(default_factory=dict)
    last_probe: ProbeResult | None = None
    last_success_time: float | None = None
    figures: Figures = field(default_factory=dict)
    """Those of the last good probe, until one fails or the device goes missing."""

    @property
    def id(self) -> str:
        return self.device.id


@dataclass(frozen=True, slots=True)
class Host:
    listings: tuple[Listing, ...] = ()
    cards: tuple[Card, ...] = ()
    listed: bool = False
    """Every driver has been asked at least once."""

    def card(self, device_id: str) -> Card | None:
        return next((card for card in self.cards if card.id == device_id), None)

    def listing(self, driver_name: str) -> Listing | None:
        return next((each for each in self.listings if each.driver.name == driver_name), None)
