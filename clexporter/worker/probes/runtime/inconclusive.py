"""How a test ends when it can say nothing about the device."""


class Inconclusive(Exception):
    """The settings or the driver stand in the way, which is no fault of the device's."""
