"""Every time that is stored or compared is naive UTC."""

from datetime import UTC, datetime


def now() -> datetime:
    return naive_utc(datetime.now(UTC))


def naive_utc(time: datetime) -> datetime:
    """A time with no offset is taken to be in UTC already."""
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


def iso_time(written: str) -> datetime | None:
    """An ISO 8601 date or time, or None for any other text."""
    try:
        return naive_utc(datetime.fromisoformat(written.strip()))
    except (ValueError, OverflowError):
        return None
