"""Applies the policy to a request: the client's certificate, its rate and its password."""

import math
import time
from http import HTTPStatus

from clexporter.web.http import Refusal, Request
from clexporter.web.passwords import Credentials, Passwords
from clexporter.web.policy import Policy, RateLimit

_CHALLENGE = {"WWW-Authenticate": 'Basic realm="clexporter", charset="UTF-8"'}


class _Bucket:
    def __init__(self) -> None:
        self._limit: RateLimit | None = None
        self._full_at = 0.0

    def take(self, limit: RateLimit) -> None:
        now = time.monotonic()
        if limit != self._limit:
            self._limit, self._full_at = limit, now
        wait = self._full_at - now - (limit.burst - 1) * limit.interval_seconds
        if wait > 0:
            retry = {"Retry-After": str(math.ceil(wait))}
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, "Over the rate limit.", retry)
        self._full_at = max(self._full_at, now) + limit.interval_seconds


class Gate:
    def __init__(self) -> None:
        self._passwords = Passwords()
        # Apart, so that those without the password cannot use up a scraper's share.
        self._known, self._strangers = _Bucket(), _Bucket()

    async def admit(
        self, policy: Policy, request: Request, peer: str, client_names: frozenset[str]
    ) -> None:
        """Raises Refusal unless the request may go on."""
        if policy.tls and policy.tls.allowed_names and not policy.tls.allowed_names & client_names:
            raise Refusal(
                HTTPStatus.FORBIDDEN, "The client certificate has no name in client_allowed_sans."
            )
        given = Credentials.parse(request.headers.get("authorization", ""))
        known = not policy.users or (given and self._passwords.is_known(policy.users, given))
        if policy.rate_limit:
            (self._known if known else self._strangers).take(policy.rate_limit)
        if not known and not (given and await self._passwords.verify(policy.users, given, peer)):
            raise Refusal(HTTPStatus.UNAUTHORIZED, "Give a valid user and password.", _CHALLENGE)
