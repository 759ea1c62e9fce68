"""Requests and responses, as the routes see them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus


@dataclass(frozen=True, slots=True)
class Request:
    path: str
    headers: Mapping[str, str]
    """By lower-case name."""

    def preference(self, header: str, choice: str) -> float:
        """The weight that an Accept header gives to `choice`; 0 if it does not name it."""
        best = 0.0
        for item in "".join(self.headers.get(header, "").lower().split()).split(","):
            name, *parameters = item.split(";")
            if name == choice:
                weight = next((each[2:] for each in parameters if each.startswith("q=")), "1")
                best = max(best, float(weight) if weight.replace(".", "", 1).isdecimal() else 0)
        return best


@dataclass(frozen=True, slots=True)
class Response:
    status: HTTPStatus
    body: bytes
    content_type: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)


class Refusal(Exception):
    """The request reaches no route."""

    def __init__(
        self, status: HTTPStatus, text: str, headers: Mapping[str, str] | None = None
    ) -> None:
        self.response = plain(status, text, headers)


def plain(status: HTTPStatus, text: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(status, f"{text}\n".encode(), headers=headers or {})
