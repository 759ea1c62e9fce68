"""The snapshot: all that is known of this host at one moment."""

from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

from clexporter.model.device import Device
from clexporter.model.driver import Listing
from clexporter.model.history import History
from clexporter.model.moment import Moment
from clexporter.model.reading import Reading
from clexporter.model.verdict import Verdict


class Presence(StrEnum):
    LISTED = auto()
    MIG_MODE = "passive"
    """In MIG mode: its sensors answer, but it is not probed."""
    AWAITED = auto()
    """Its driver may be yet to come up after a boot, or the host cannot ask it."""
    DRIVER_DOWN = auto()
    ABSENT = auto()
    UNLISTED = auto()
    """Known from the PCI bus alone."""


@dataclass(frozen=True, slots=True)
class Sighting:
    """The circumstances in which a card was last listed."""

    boot: str = ""
    on_bus: bool = False
    hiding: str = ""
    """The variables that were set to hide some of its vendor's cards."""


@dataclass(frozen=True, slots=True)
class Card:
    """A device that has been seen here, whether or not it still is."""

    device: Device
    presence: Presence = Presence.LISTED
    serial: str = ""
    vbios: str = ""
    sighting: Sighting = Sighting()
    history: History = field(default_factory=History)

    # The rest is never stored.
    reading: Reading | None = None
    """A partitioned card's partitions each have the whole card's."""
    busy: bool | None = None
    verdict: Verdict = field(default_factory=Verdict)

    @property
    def id(self) -> str:
        return self.device.id

    @property
    def physical_id(self) -> str:
        """The same for all partitions of one card."""
        return self.id.partition("/")[0]

    @property
    def present(self) -> bool:
        return self.presence in (Presence.LISTED, Presence.MIG_MODE)


@dataclass(frozen=True, slots=True)
class Pause:
    start: Moment
    seconds: float

    def seconds_left(self, now: Moment) -> float:
        return max(self.seconds - now.since(self.start), 0)


@dataclass(frozen=True, slots=True)
class Host:
    listings: tuple[Listing, ...] = ()
    cards: tuple[Card, ...] = ()
    listed: bool = False
    """Every driver has been asked at least once, or a pause forbids asking."""
    booting: bool = False
    """The host is so young that a driver may be yet to come up."""
    hides_cards: bool = False
    """This process's environment may keep some cards from it."""

    hidden: tuple[Card, ...] = ()
    """Remembered, but kept from this process on purpose, so neither present nor missing."""
    retired: tuple[Card, ...] = ()
    """Replaced in their slots. One that comes back gets its history back."""
    forgotten: dict[str, Moment] = field(default_factory=dict)
    """Kept while an older listing, or the PCI bus, could bring the card back."""
    pause: Pause | None = None
    stale_after_seconds: float = 3600

    expected: int | None = None
    probing: bool = True
    sensor_problem: str | None = None
    """Empty while the sensors answer. `None` if there are none to ask."""
    state_problem: str = ""
    """Why the state is kept in memory only."""
    state_unread: bool = False
    """There may be stored faults that this process does not know of."""

    def card(self, device_id: str) -> Card | None:
        return next((card for card in self.cards if card.id == device_id), None)

    def listing(self, driver_name: str) -> Listing | None:
        return next((each for each in self.listings if each.driver.name == driver_name), None)

    @property
    def present_count(self) -> int:
        """Physical GPUs and accelerators."""
        return len({c.physical_id for c in self.cards if c.present and not c.device.is_cpu})

    @property
    def awaits_drivers(self) -> bool:
        """It is too early to count the cards."""
        awaited = any(card.presence is Presence.AWAITED for card in self.cards)
        return not self.listed or awaited or (self.booting and not self.present_count)

    def with_card(self, card: Card) -> "Host":
        return replace(self, cards=tuple(card if c.id == card.id else c for c in self.cards))

    def driver_at_fault(self, listing: Listing) -> bool:
        """A driver without a device is normal where its vendor has no card."""
        own = (card for card in self.cards if card.device.driver == listing.driver.name)
        lost_cards = any(card.presence is Presence.DRIVER_DOWN for card in own)
        return lost_cards or ((listing.broken or listing.host_at_fault) and not self.booting)
