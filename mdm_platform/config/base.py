"""What every section of mdm.yaml has in common."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints


class Section(BaseModel):
    """A mapping in mdm.yaml. Unknown keys are errors, and attribute docstrings become the schema's help."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


#: Lets users write one item where a list is expected.
ONE_OR_MANY = BeforeValidator(_listed)

Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]

#: Names of entity types and fact tables, which become folders, assets and warehouse tables.
Slug = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]
