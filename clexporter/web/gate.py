"""Applies the web config to a request: the client's certificate, its rate and its password."""

import contextlib
import ipaddress
import math
import time
from http import HTTPStatus

from aiohttp import web

from clexporter.web.config.values import RateLimit, WebConfig
from clexporter.web.passwords import Credentials, Passwords
from clexporter.web.responses import plain

_CHALLENGE = {"WWW-Authenticate": 'Basic realm="clexporter", charset="UTF-8"'}


class _TokenBucket:
    def __init__(self) -> None:
        self._limit: RateLimit | None = None
        self._full_at = 0.0

    def take(self, limit: RateLimit) -> int:
        """Returns 0 if a token was taken, or else the seconds until there is one."""
        now = time.monotonic()
        if limit != self._limit:
            self._limit, self._full_at = limit, now
        wait = self._full_at - now - (limit.burst - 1) * limit.interval_seconds
        if wait > 0:
            return math.ceil(wait)
        self._full_at = max(self._full_at, now) + limit.interval_seconds
        return 0


class Gate:
    def __init__(self) -> None:
        self._passwords = Passwords()
        # Two buckets, so that clients without the password cannot use up a scraper's share.
        self._known, self._strangers = _TokenBucket(), _TokenBucket()

    async def refusal(
        self, config: WebConfig, request: web.BaseRequest, peer: str
    ) -> web.Response | None:
        """The answer to a request that may not go on."""
        allowed_names = config.tls.allowed_names if config.tls else None
        if allowed_names and not allowed_names & _client_names(request):
            text = "The client certificate has no name in client_allowed_sans."
            return plain(HTTPStatus.FORBIDDEN, text)
        given = Credentials.parse(request.headers.get("Authorization", ""))
        known = not config.users or (given and self._passwords.is_known(config.users, given))
        bucket = self._known if known else self._strangers
        if config.rate_limit and (wait := bucket.take(config.rate_limit)):
            retry = {"Retry-After": str(wait)}
            return plain(HTTPStatus.TOO_MANY_REQUESTS, "Over the rate limit.", retry)
        if not known and not (given and await self._passwords.verify(config.users, given, peer)):
            return plain(HTTPStatus.UNAUTHORIZED, "Give a valid user and password.", _CHALLENGE)
        return None


def _client_names(request: web.BaseRequest) -> set[str]:
    """The subject alternative names in the client's verified certificate."""
    names = set()
    for kind, name in (request.get_extra_info("peercert") or {}).get("subjectAltName", ()):
        if kind in ("DNS", "email", "URI"):
            names.add(name)
        elif kind == "IP Address":
            with contextlib.suppress(ValueError):
                names.add(str(ipaddress.ip_address(name.strip())))
    return names
