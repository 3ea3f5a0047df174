"""Checks SQL with ZetaSQL, Google's own parser and type checker. Each line in is a statement, each line out a fault."""

import json
import sys

from zetasql.api import Analyzer, CatalogBuilder, TableBuilder
from zetasql.core.exceptions import ServerError
from zetasql.types import (
    AnalyzerOptions,
    ArrayType,
    LanguageOptions,
    ProductMode,
    StructField,
    StructType,
    Type,
    TypeKind,
    ZetaSQLBuiltinFunctionOptions,
)

KINDS = {"INTEGER": "INT64", "FLOAT": "DOUBLE", "BOOLEAN": "BOOL"}

language = LanguageOptions.maximum_features()
language.product_mode = ProductMode.PRODUCT_EXTERNAL


def type_of(field):
    if field.get("mode") == "REPEATED":
        element = type_of(field | {"mode": "NULLABLE"})
        return Type(type_kind=TypeKind.TYPE_ARRAY, array_type=ArrayType(element_type=element))
    if field["type"] == "RECORD":
        members = [StructField(field_name=member["name"], field_type=type_of(member)) for member in field["fields"]]
        return Type(type_kind=TypeKind.TYPE_STRUCT, struct_type=StructType(field=members))
    return Type(type_kind=getattr(TypeKind, f"TYPE_{KINDS.get(field['type'], field['type'])}"))


def fault(sql, tables):
    catalog = CatalogBuilder("tables").with_builtin_functions(ZetaSQLBuiltinFunctionOptions(language_options=language))
    for name, fields in tables.items():
        table = TableBuilder(name)
        for field in fields:
            table.add_column(field["name"], type_of(field))
        catalog.add_table(table.build())
    try:
        Analyzer(AnalyzerOptions(language_options=language), catalog.build()).analyze_statement(sql)
    except ServerError as error:
        return str(error)
    return None


for line in sys.stdin:
    print(json.dumps(fault(**json.loads(line))), flush=True)
