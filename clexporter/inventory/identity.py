"""Which remembered card a listed one is: by its UUID or serial number, else by its slot."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from clexporter.model.device import AMD, NVIDIA
from clexporter.model.host import Card

Board = tuple[Card, ...]
"""One physical card: its partitions, or its one device."""


@dataclass(frozen=True, slots=True)
class _Marks:
    uuid: str
    serial: str


def boards(cards: Sequence[Card]) -> list[Board]:
    by_id: dict[str, Board] = {}
    for card in cards:
        by_id[card.physical_id] = (*by_id.get(card.physical_id, ()), card)
    return list(by_id.values())


def recognise(
    seen: Sequence[Board], known: Sequence[Board], retired: Sequence[Board]
) -> dict[str, Board]:
    """For each seen board's ID, the remembered board that it is, if any."""
    marks = _unique_marks(seen)
    unclaimed = [(board, _marks(board)) for board in (*known, *retired)]
    found: dict[str, Board] = {}
    for board, own in zip(seen, marks, strict=True):
        slot = board[0].physical_id
        matches = [each for each in unclaimed if _same(own, each[1])]
        if matches:
            match = min(matches, key=lambda each: each[0][0].physical_id != slot)
            found[slot] = match[0]
            unclaimed.remove(match)

    by_slot = {old[0].physical_id: (old, mark) for old, mark in unclaimed if old in known}
    for board, own in zip(seen, marks, strict=True):
        slot = board[0].physical_id
        if slot not in found and slot in by_slot:
            old, mark = by_slot[slot]
            if _same(own, mark) is not False and not _other_model(board, old):
                found[slot] = old
    return found


def _marks(board: Board) -> _Marks:
    device = board[0].device
    # Intel's and Arm's encode the model, and Mesa's the bus. ROCm's is the chip's own number,
    # spelled out in hexadecimal digits, where the chip has one.
    from_chip = re.fullmatch(r"(3[0-9]|6[1-6]){16}", device.uuid.replace("-", ""))
    unique = device.vendor_id == NVIDIA or (device.vendor_id == AMD and from_chip)
    trusted = unique and len(board) == 1 and "mesa" not in device.platform.vendor.lower()
    return _Marks(device.uuid if trusted else "", board[0].serial)


def _unique_marks(seen: Sequence[Board]) -> list[_Marks]:
    marks = [_marks(board) for board in seen]
    uuids, serials = Counter(m.uuid for m in marks), Counter(m.serial for m in marks)
    return [
        _Marks(m.uuid if uuids[m.uuid] == 1 else "", m.serial if serials[m.serial] == 1 else "")
        for m in marks
    ]


def _same(first: _Marks, second: _Marks) -> bool | None:
    if first.uuid and second.uuid:
        return first.uuid == second.uuid
    if first.serial and second.serial:
        return first.serial == second.serial
    return None


def _other_model(board: Board, old: Board) -> bool:
    now, then = board[0].device, old[0].device
    if now.vendor_id and then.vendor_id and now.vendor_id != then.vendor_id:
        return True
    # A new driver, or a new partitioning, may give the same card a new name.
    as_before = (now.driver, now.driver_version) == (then.driver, then.driver_version)
    both_named = bool(now.model and then.model)
    comparable = as_before and both_named and len(board) == len(old)
    return comparable and now.steady_model != then.steady_model
