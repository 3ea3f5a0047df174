"""What survivorship knows about one field of one standardized record, as SQL."""

from dataclasses import dataclass

from mdm_platform.config.fields import Field
from mdm_platform.engines.sql import name
from mdm_platform.standardizers.base import Standardizer
from mdm_platform.standardizers.fields import STANDARDIZERS
from mdm_platform.standardizers.placeholders import blank_sql, likely_placeholder_sql
from mdm_platform.standardizers.rewriting import text_column

_PASSTHROUGH = Standardizer(lambda _value, _convention: None, format="{value}")


def standard_column(column: str) -> str:
    """While golden records are made, this column beside a field holds its value for `golden_clean`."""
    return f"{column}__standard"


@dataclass(frozen=True)
class Cell:
    column: str
    field: Field

    @property
    def type(self) -> Standardizer:
        return STANDARDIZERS.get(self.field.type, _PASSTHROUGH)

    @property
    def parts_read(self) -> list[str]:
        """Those of its type's `parts` that ranking or formatting needs."""
        ranked = (*self.type.distinguishing, *self.type.ranked_by)
        return [part for part in self.type.parts if part in ranked or f"{{{part}}}" in self.type.format]

    @property
    def present(self) -> str:
        """True unless the cell is blank or a placeholder."""
        if self.field.type != "passthrough":
            return f"({self.part('valid')} is not null)"
        return f"coalesce(not {blank_sql(self._text, self.field.placeholders)}, {name(self.column)} is not null)"

    @property
    def invalid(self) -> str:
        if self.field.type == "passthrough":
            # No type says what is real here, so a likely placeholder loses to other values but is not erased.
            return f"coalesce({likely_placeholder_sql(self._text)}, {name(self.column)} is not null)"
        return f"coalesce(not {self.part('valid')}, false)"

    @property
    def value(self) -> str:
        """The source's own text, or null."""
        return f"case when {self.present} then {name(self.column)} end"

    @property
    def standard(self) -> str:
        """The value as `golden_clean` has it, or null."""
        formatted = self.type.format.format(value=self._text, **{part: self.part(part) for part in self.type.outputs})
        if self.field.map is not None and self.type.sql_type == "varchar":
            formatted = f"case when {self.part('mapped')} then {self._text} else {formatted} end"
        return self.typed(f"case when {self.present} then {formatted} end")

    @property
    def standard_from_value(self) -> str | None:
        """The same from a column of golden text, if that is enough. It then need not be carried along."""
        if self.field.is_rewritten or any(f"{{{part}}}" in self.type.format for part in self.type.outputs):
            return None
        return self.typed(self.type.format.format(value=name(self.column)))

    @property
    def chosen(self) -> dict[str, str]:
        """The columns that a record gives when its cell is chosen."""
        carried = {} if self.standard_from_value else {standard_column(self.column): self.standard}
        return {self.column: self.value, **carried}

    @property
    def comparable(self) -> str:
        """Equal for two spellings of one value, or null."""
        if self.field.type == "passthrough":
            return f"case when {self.present} then coalesce({self._text}, {name(self.column)}) end"
        parts = [f"coalesce({self.part('clean')}, {name(self.column)})"]
        for part in self.type.distinguishing:
            held = self.part(part)
            is_list = self.type.parts[part] == "texts"
            parts.append(f"case when len({held}) > 1 then array_to_string({held}, ' ') end" if is_list else held)
        joined = parts[0] if len(parts) == 1 else f"concat_ws('|', {', '.join(parts)})"
        return f"case when {self.present} then {joined} end"

    @property
    def number(self) -> str:
        """Text that casts to a number if the cell holds one."""
        if self.field.type == "passthrough":
            return f"case when {self.present} then {self._text} end"
        return self.part("clean")

    @property
    def magnitudes(self) -> list[str]:
        """What `min` and `max` compare, in order."""
        if self.type.sql_type == "double" or self.field.type in ("house_number", "identifier", "passthrough"):
            return [f"try_cast({self.number} as double)", self.comparable]
        return [self.comparable]

    def part(self, part: str) -> str:
        return name(f"{self.column}__{part}")

    def typed(self, text: str) -> str:
        """Text, as the type that this field has in `golden_clean`."""
        return text if self.type.sql_type == "varchar" else f"try_cast({text} as {self.type.sql_type})"

    @property
    def _text(self) -> str:
        return name(text_column(self.column, self.field))
