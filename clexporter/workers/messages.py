"""What a worker is asked and what it answers: one JSON value a line."""

import msgspec

from clexporter.model.device import Device
from clexporter.model.driver import Driver, Listing
from clexporter.model.probe import ProbeResult


class Message(msgspec.Struct, frozen=True, tag=True):
    pass


class ListDevices(Message, frozen=True):
    driver: Driver
    sysfs: str


class Probe(Message, frozen=True):
    driver: Driver
    sysfs: str
    device: Device


class Stage(Message, frozen=True):
    """What the worker is about to do. Every other reply is its last."""

    name: str


class Listed(Message, frozen=True):
    listing: Listing


class Probed(Message, frozen=True):
    result: ProbeResult


class Raised(Message, frozen=True):
    """An exception that the worker had no better answer for."""

    error: str


Request = ListDevices | Probe
Reply = Stage | Listed | Probed | Raised

decode_request = msgspec.json.Decoder[Request](Request).decode
decode_reply = msgspec.json.Decoder[Reply](Reply).decode


def encode(message: Message) -> bytes:
    return msgspec.json.encode(message) + b"\n"
