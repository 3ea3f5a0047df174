"""What survivorship knows about one field of one standardized record, as SQL."""

from dataclasses import dataclass

from mdm_platform.config.fields import Field, FieldType
from mdm_platform.engines.sql import name, texts
from mdm_platform.standardizers.placeholders import IN_TEXT

#: Parts that tell two values apart although their cleaned forms are equal.
_DISTINGUISHING_PARTS: dict[FieldType, tuple[str, ...]] = {
    "phone": ("extension",),
    "organization_name": ("legal_form",),
}


@dataclass(frozen=True)
class Cell:
    column: str
    field: Field

    @property
    def present(self) -> str:
        """True unless the cell is blank or a placeholder."""
        if self.field.type != "passthrough":
            return f"({self.part('valid')} is not null)"
        missing = ["", *(placeholder.strip().lower() for placeholder in self.field.placeholders)]
        return f"coalesce(lower(trim({name(self.column)})) not in ({texts(missing)}), false)"

    @property
    def invalid(self) -> str:
        if self.field.type == "passthrough":
            # No type says what is real here, so a likely placeholder loses to other values but is not erased.
            phrase = f"trim(regexp_replace(lower({name(self.column)}), '[ ./?#*()_-]+', ' ', 'g'))"
            return f"coalesce({phrase} in ({texts(sorted(IN_TEXT))}), false)"
        return f"coalesce(not {self.part('valid')}, false)"

    @property
    def value(self) -> str:
        """The source's own text, or null."""
        return f"case when {self.present} then {name(self.column)} end"

    @property
    def comparable(self) -> str:
        """Equal for two spellings of one value, or null."""
        if self.field.type == "passthrough":
            return self.value
        parts = [f"coalesce({self.part('clean')}, {name(self.column)})"]
        parts += [self.part(part) for part in _DISTINGUISHING_PARTS.get(self.field.type, ())]
        if self.field.type in ("email", "phone"):
            every = self.part("all")
            parts.append(f"case when len({every}) > 1 then array_to_string({every}, ' ') end")
        joined = parts[0] if len(parts) == 1 else f"concat_ws('|', {', '.join(parts)})"
        return f"case when {self.present} then {joined} end"

    @property
    def number(self) -> str:
        """Text that casts to a number if the cell holds one."""
        return self.value if self.field.type == "passthrough" else self.part("clean")

    @property
    def magnitudes(self) -> list[str]:
        """What `min` and `max` compare, in order."""
        if self.field.type in ("number", "latitude", "longitude", "house_number", "identifier", "passthrough"):
            return [f"try_cast({self.number} as double)", self.comparable]
        return [self.comparable]

    def part(self, part: str) -> str:
        return name(f"{self.column}__{part}")
