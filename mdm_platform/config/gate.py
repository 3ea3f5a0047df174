"""The limits past which a run is held."""

from pydantic import NonNegativeInt

from mdm_platform.config.base import Section, Share


class Gate(Section):
    max_changed_share: Share = 0.2
    """Hold a run that deletes or re-identifies more than this share of a source's records. 1 switches this off."""
    max_changed_records: NonNegativeInt = 50
    """A run may always delete or re-identify this many of a source's records."""
    max_lost_rows_share: Share = 0.5
    """Hold a run whose full extract has lost more than this share of the last one's rows. 1 switches this off."""
    well_filled_share: Share = 0.5
    """A field is well filled when at least this share of a source's records have a value."""
    max_lost_values_share: Share = 0.9
    """Hold a run in which a well-filled field lacks more than this share of its usual values. 1 switches this off."""
