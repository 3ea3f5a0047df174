"""Which steward is looking at which pair, and which pairs each has skipped. A pair is known by a digest."""

from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from mdm_platform.store import schema
from mdm_platform.times import now

_CLAIMS, _SKIPS = schema.review_claims, schema.review_skips
_CLAIM_LASTS = timedelta(minutes=15)
_SKIP_LASTS = timedelta(days=30)


class Reviews:
    def __init__(self, database: sa.Engine) -> None:
        self._database = database

    def claims(self) -> dict[str, str]:
        """The seat that holds each pair."""
        query = sa.select(_CLAIMS.c.pair, _CLAIMS.c.seat).where(_CLAIMS.c.expires_at > now())
        with self._database.connect() as connection:
            return {row.pair: row.seat for row in connection.execute(query)}

    def claim(self, pair: str, seat: str) -> bool:
        """Give a seat this pair in place of its last. False, with nothing changed, if another seat holds it."""
        try:
            with self._database.begin() as connection:
                connection.execute(_CLAIMS.delete().where((_CLAIMS.c.seat == seat) | (_CLAIMS.c.expires_at <= now())))
                connection.execute(_CLAIMS.insert().values(pair=pair, seat=seat, expires_at=now() + _CLAIM_LASTS))
        except sa.exc.IntegrityError:
            return self.claims().get(pair) == seat
        return True

    def skipped(self, seat: str) -> list[str]:
        """Latest first."""
        query = sa.select(_SKIPS.c.pair).where(_SKIPS.c.seat == seat, _SKIPS.c.skipped_at > now() - _SKIP_LASTS)
        with self._database.connect() as connection:
            return list(connection.scalars(query.order_by(_SKIPS.c.skipped_at.desc(), _SKIPS.c.pair)))

    def skip(self, pair: str, seat: str) -> None:
        is_same = (_SKIPS.c.pair == pair) & (_SKIPS.c.seat == seat)
        # A second request for the same skip may arrive at the same moment.
        with suppress(sa.exc.IntegrityError), self._database.begin() as connection:
            connection.execute(_CLAIMS.delete().where(_CLAIMS.c.pair == pair, _CLAIMS.c.seat == seat))
            connection.execute(_SKIPS.delete().where(is_same | (_SKIPS.c.skipped_at <= now() - _SKIP_LASTS)))
            connection.execute(_SKIPS.insert().values(pair=pair, seat=seat, skipped_at=now()))

    def unskip(self, pairs: Collection[str], seat: str) -> None:
        with self._database.begin() as connection:
            connection.execute(_SKIPS.delete().where(_SKIPS.c.seat == seat, _SKIPS.c.pair.in_(pairs)))
