"""Which cards a host has, given the latest survey and the cards that it had."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from clexporter.health.capacity import high_water
from clexporter.health.probes import without_failures
from clexporter.inventory.identity import Board, boards, recognise
from clexporter.inventory.listed import listed_cards
from clexporter.inventory.naming import label_order
from clexporter.inventory.unlisted import unlisted_cards
from clexporter.model.device import Device
from clexporter.model.driver import Driver, DriverStatus, Listing
from clexporter.model.history import History, SensorState
from clexporter.model.host import Card, Host, Presence
from clexporter.model.survey import Survey
from clexporter.model.verdict import LASTING

MAX_RETIRED_CARDS = 32


def with_survey(host: Host, survey: Survey) -> Host:
    known = [c for c in (*host.cards, *host.hidden) if c.presence is not Presence.UNLISTED]
    listed, absorbed = listed_cards(survey, known)
    too_old = {label for label, at in host.forgotten.items() if not survey.started.is_after(at)}
    seen = boards([card for card in listed if card.physical_id not in too_old])
    known_boards, retired = boards(known), [(card,) for card in host.retired]
    earlier = recognise(seen, known_boards, retired)
    present = [
        card
        for board in seen
        for card in _carried(
            board, earlier.get(board[0].physical_id) or _newcomer(board, host), listed
        )
    ]

    rest = [
        board
        for board in known_boards
        if board not in earlier.values() and not _is_superseded(board[0], present, absorbed)
    ]
    unseen, replaced = _in_their_slots(rest, present, earlier)
    hidden = [card for card in unseen if _is_hidden(card, survey)]
    lost = [card for card in unseen if card not in hidden]
    cards = present + [replace(card, presence=_whereabouts(card, lost, survey)) for card in lost]

    on_bus = {card.id: card for card in unlisted_cards(survey, cards + hidden)}
    cards += [_kept(card, host) for label, card in on_bus.items() if label not in host.forgotten]
    cards.sort(key=lambda card: label_order(card.device))
    addresses = set(map(str, survey.bus)) - {card.physical_id for card in present}
    still_retired = [card for (card,) in retired if (card,) not in earlier.values()]
    return replace(
        host,
        listings=survey.listings + _uninstalled(cards, survey),
        cards=tuple(cards),
        listed=True,
        booting=survey.booting,
        hides_cards=any(survey.hiding.values()),
        hidden=tuple(hidden),
        retired=(*still_retired, *replaced)[-MAX_RETIRED_CARDS:],
        forgotten={k: at for k, at in host.forgotten.items() if k in too_old or k in addresses},
    )


def as_stored(host: Host, survey: Survey) -> Host:
    """With the cards that were hidden from whoever listed last, but are not from this process."""
    shown = [card for card in host.hidden if not _is_hidden(card, survey)]
    cards = sorted([*host.cards, *shown], key=lambda card: label_order(card.device))
    return replace(host, cards=tuple(cards), hidden=tuple(c for c in host.hidden if c not in shown))


def _newcomer(board: Board, host: Host) -> Board:
    """What a card that is new to the listings takes over from its slot."""
    slot = next((c for c in host.cards if c.physical_id == board[0].physical_id), None)
    if slot is None:
        return board
    if slot.presence is Presence.UNLISTED:
        history = slot.history  # its own, from its sensors
    else:
        history = History(watch=SensorState(xid_cursor=slot.history.watch.xid_cursor))
    return tuple(replace(card, history=history) for card in board)


def _carried(board: Board, old: Board, listed: Sequence[Card]) -> Iterator[Card]:
    """The board's devices, with what was known of it."""
    for index, card in enumerate(board):
        before = old[index] if len(old) == len(board) else _repartitioned(old)
        if before.physical_id != card.physical_id:
            before = _out_of_its_slot(before)
        if not before.present or before.device.driver_version != card.device.driver_version:
            before = replace(before, history=without_failures(before.history))
        card = replace(
            before,
            device=card.device,
            presence=card.presence,
            sighting=card.sighting,
            serial=card.serial or before.serial,
            vbios=card.vbios or before.vbios,
        )
        if card.presence is Presence.LISTED:
            partitions = sum(_same_chip(card.device, each.device) for each in listed) or 1
            capacity = high_water(card.history.capacity, card.device, partitions)
            card = replace(card, history=replace(card.history, capacity=capacity))
        yield card


def _out_of_its_slot(card: Card) -> Card:
    watch = replace(card.history.watch, widest_link=0, accepted_width=None)
    return replace(card, history=replace(card.history, watch=watch), reading=None, busy=None)


def _repartitioned(old: Board) -> Card:
    """Figures mean nothing for parts of another size, but corruption was the card's."""
    first = old[0].history
    faults = {why: what for c in old for why, what in c.history.faults.items() if why in LASTING}
    return replace(
        old[0], history=History(faults=faults, watch=first.watch, capacity=first.capacity)
    )


def _same_chip(first: Device, second: Device) -> bool:
    """Some cards give each partition a function number of its own."""
    one, other = first.pci_address, second.pci_address
    if one is None or other is None:
        return False
    return (one.domain, one.bus, one.device) == (other.domain, other.bus, other.device)


def _is_superseded(card: Card, present: Sequence[Card], absorbed: set[str]) -> bool:
    if card.device.is_cpu and any(not each.device.is_cpu for each in present):
        return True  # nobody misses a CPU device beside a GPU
    was_partition = not card.sighting.on_bus and any(
        each.sighting.on_bus and _same_chip(card.device, each.device) for each in present
    )
    return card.id in absorbed or was_partition


def _in_their_slots(
    unseen: Sequence[Board], present: Sequence[Card], earlier: dict[str, Board]
) -> tuple[list[Card], list[Card]]:
    """Split into the cards that are still owed, and those that a new card has replaced."""
    taken = {card.physical_id for card in present}
    free = taken | {board[0].physical_id for board in unseen}
    vacated = [b[0] for b in earlier.values() if b[0].physical_id not in free]
    owed, replaced = list[Card](), list[Card]()
    for board in unseen:
        slot = board[0].physical_id
        if slot not in taken:
            owed += board
        elif slot in earlier and vacated:
            # Losing a card can renumber the bus, so that its neighbour gets its address.
            other = vacated.pop(0)
            device = replace(
                board[0].device, id=other.physical_id, pci_address=other.device.pci_address
            )
            owed.append(replace(board[0], device=device))
        else:
            replaced.append(board[0] if len(board) == 1 else _repartitioned(board))
    return owed, replaced


def _left_the_bus(card: Card, survey: Survey) -> bool:
    was_there = survey.bus_is_known and card.sighting.on_bus
    return was_there and card.device.pci_address not in survey.bus


def _is_hidden(card: Card, survey: Survey) -> bool:
    address = card.device.pci_address
    if address and address in survey.bus and survey.bus[address].passed_through:
        return True
    # A card that was listed under these very variables is not one that they hide.
    hiding = survey.hiding.get(card.device.vendor_id or 0, "")
    return hiding not in ("", card.sighting.hiding) and not _left_the_bus(card, survey)


def _whereabouts(card: Card, lost: Sequence[Card], survey: Survey) -> Presence:
    listing = survey.listing(card.device.driver)
    if (listing and listing.up) or _left_the_bus(card, survey) or card.presence is Presence.ABSENT:
        return Presence.ABSENT
    in_grace = survey.booting and card.sighting.boot != survey.started.boot
    if in_grace or (listing and listing.host_at_fault):
        return Presence.AWAITED
    lost_together = {
        each.physical_id
        for each in lost
        if each.device.driver == card.device.driver and each.presence is not Presence.ABSENT
    }
    failed = listing is not None and listing.status is not DriverStatus.NO_DEVICES
    if failed or card.device.pci_address in survey.bus or len(lost_together) > 1:
        return Presence.DRIVER_DOWN
    return Presence.ABSENT


def _kept(unlisted: Card, host: Host) -> Card:
    """With what its sensors have told so far."""
    earlier = host.card(unlisted.id)
    return replace(earlier, device=unlisted.device) if earlier and not earlier.present else unlisted


def _uninstalled(cards: Sequence[Card], survey: Survey) -> tuple[Listing, ...]:
    names = {card.device.driver for card in cards if not card.present} - {""}
    return tuple(
        Listing(Driver(name, "", ""), DriverStatus.NOT_INSTALLED, "it is no longer installed")
        for name in sorted(names)
        if survey.listing(name) is None
    )
