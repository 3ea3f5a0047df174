"""Secrets that stand for a caller for a while. They are in the control database, so every server knows them."""

import hashlib
import hmac
import secrets
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from mdm_platform.store.sessions import Session, SessionRows
from mdm_platform.times import now
from mdm_platform.web.access import Access, Caller

SESSION_LASTS = timedelta(hours=12)

#: A provider is asked about someone's groups only at sign-in, so a key must not long outlast their job.
_KEY_LASTS_WITH_PROVIDER = timedelta(days=30)
_KEY_LASTS_WITH_TOKEN = timedelta(days=365)
#: Stored as the role of a key. It can only reconcile, and is no use as a cookie.
_KEY = "openrefine"


class Key(NamedTuple):
    secret: str
    expires_at: datetime


class Sessions:
    def __init__(self, access: Access, database: sa.Engine) -> None:
        self._access, self._rows = access, SessionRows(database)

    def begin(self, caller: Caller) -> str:
        """The secret for a browser's cookie."""
        return self._issue(caller, caller.role, SESSION_LASTS).secret

    def end(self, secret: str) -> None:
        self._rows.end(_digest(secret))

    def caller(self, secret: str) -> Caller | None:
        """With a token, the name and role are those that it has now."""
        found = self._vouched(secret)
        if found is None or found[0].role == _KEY:
            return None
        session, voucher = found
        if holder := self._access.holders.get(voucher):
            return Caller(holder.name, holder.role, voucher, session.digest)
        return Caller(session.name, "steward" if session.role == "steward" else "reader", voucher)

    def issue_key(self, caller: Caller) -> Key:
        lasts = _KEY_LASTS_WITH_TOKEN if caller.voucher in self._access.holders else _KEY_LASTS_WITH_PROVIDER
        return self._issue(caller, _KEY, lasts)

    def withdraw_keys(self, caller: Caller) -> None:
        self._rows.end_all(caller.name, _KEY)

    def is_key(self, secret: str) -> bool:
        found = self._vouched(secret)
        return found is not None and found[0].role == _KEY

    def _issue(self, caller: Caller, role: str, lasts: timedelta) -> Key:
        key = Key(secrets.token_urlsafe(32), now() + lasts)
        self._rows.add(
            Session(_digest(key.secret), caller.name, role, _proof(key.secret, caller.voucher), key.expires_at)
        )
        return key

    def _vouched(self, secret: str) -> tuple[Session, bytes] | None:
        """A live session, with the voucher that this server still honours."""
        if session := self._rows.find(_digest(secret)) if secret else None:
            for voucher in self._access.vouchers:
                if hmac.compare_digest(session.proof, _proof(secret, voucher)):
                    return session, voucher
        return None


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _proof(secret: str, voucher: bytes) -> str:
    """Keyed by the session's secret, so that a copy of the database is no help in guessing a token."""
    return hmac.new(secret.encode(errors="replace"), voucher, "sha256").hexdigest()
