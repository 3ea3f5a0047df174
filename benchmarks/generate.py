"""Writes invented people, companies, places or products from several systems, and the truth about them.

    python -m benchmarks.generate FOLDER --records 1000000 [--kind organization]

The same options and DuckDB version give the same files. The SQL beside this module holds the rate of each difficulty.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import duckdb

from benchmarks import vocabulary
from mdm_platform.config.fields import KINDS, Kind

Skew = Literal["none", "value", "identical", "chain"]

SOURCES = ("crm", "billing", "support")
LONGEST_RUN = 100_000
LARGEST_CHANGE = 0.25

_COLUMNS = {
    "First Name": "given_name", "Last Name": "family_name", "Email": "email", "Phone": "phone",
    "Company": "organization_name", "Street": "address", "City": "city", "Zip": "postcode", "Birthdate": "date",
    "customer_name": "person_name", "email_address": "email", "telephone": "phone", "address": "address",
    "city": "city", "postal_code": "postcode", "dob": "date",
    "name": "person_name", "email": "email", "mobile": "phone", "organization": "organization_name",
}  # fmt: skip


@dataclass(frozen=True)
class Layout:
    scripts: tuple[str, ...]
    sources: tuple[str, ...]
    columns: dict[str, str]


_ADDRESS = {"zip": "postcode", "phone": "phone"}
LAYOUTS: dict[Kind, Layout] = {
    "person": Layout(("people", "records"), SOURCES, _COLUMNS),
    "organization": Layout(
        ("companies",),
        ("crm", "erp"),
        {"company": "organization_name", "street": "address", "city": "city", **_ADDRESS}
        | {"website": "website", "tax_id": "identifier"},
    ),
    "location": Layout(
        ("places",),
        ("map", "directory"),
        {
            "name": "organization_name",
            "address": "address",
            "latitude": "latitude",
            "longitude": "longitude",
            **_ADDRESS,
        },
    ),
    "product": Layout(
        ("products",), ("catalogue", "shop", "market"), {"title": "title", "gtin": "identifier", "price": "number"}
    ),
}

_WORDS = {
    "given_names": list(vocabulary.GIVEN_NAMES),
    "nicknames": list(vocabulary.GIVEN_NAMES.values()),
    "family_names": vocabulary.FAMILY_NAMES,
    "onsets": vocabulary.ONSETS,
    "vowels": vocabulary.VOWELS,
    "endings": vocabulary.ENDINGS,
    "street_types": list(vocabulary.STREET_TYPES),
    "short_street_types": list(vocabulary.STREET_TYPES.values()),
    "legal_forms": vocabulary.LEGAL_FORMS,
    "mail_hosts": vocabulary.MAIL_HOSTS,
    "area_codes": vocabulary.AREA_CODES,
    "trades": vocabulary.TRADES,
    "venues": vocabulary.VENUES,
    "articles": vocabulary.ARTICLES,
    "qualities": vocabulary.QUALITIES,
    "colours": vocabulary.COLOURS,
    "slogans": vocabulary.SLOGANS,
}


def generate(
    folder: Path, records: int, *, seed: int = 1, change: float = 0, skew: Skew = "none", kind: Kind = "person"
) -> None:
    """With `change`, writes a later extract of the same set, in which that share of the records differs.

    Changes and skews are for people only.
    """
    layout = LAYOUTS[kind]
    run_length = min(LONGEST_RUN, records // 10) if skew in ("identical", "chain") else 0
    options = {"records": records, "seed": str(seed), "change": float(change), "skew": skew, "run_length": run_length}
    folder.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as spill,
        duckdb.connect(config={"temp_directory": spill, "memory_limit": "4GB"}) as database,
    ):
        database.execute("set enable_progress_bar = false")
        for variable, value in (_WORDS | options).items():
            database.execute(f"set variable {variable} = ?", [value])
        for script in ("macros", *layout.scripts):
            database.execute(Path(__file__).with_name(f"{script}.sql").read_text(encoding="utf-8"))
        for table in (*layout.sources, "truth"):
            database.table(table).write_csv(str(folder / f"{table}.csv"))
        [(written,)] = database.execute("select count(*) from truth").fetchall()
    about = {
        "kind": kind,
        "region": "US",
        "sources": layout.sources,
        "records": written,
        "data": f"synthetic; every record is invented (seed {seed}, change {change}, skew {skew})",
        "columns": layout.columns,
    }
    (folder / "about.json").write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=20_000)
    parser.add_argument("--kind", choices=KINDS, default="person")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--change",
        type=float,
        default=0,
        metavar="SHARE",
        help="write a later extract of the set that the other options give, "
        "with this share of records deleted, edited or added",
    )
    parser.add_argument(
        "--skew",
        choices=get_args(Skew),
        default="none",
        help=f"one phone number on a tenth of the rows; or a tenth of the rows, up to {LONGEST_RUN:,}, "
        "made identical or chained by email and phone in turn",
    )
    given = parser.parse_args()
    if given.records < 1 or not 0 <= given.change <= LARGEST_CHANGE:
        parser.error(f"--records must be at least 1, and --change from 0 to {LARGEST_CHANGE}")
    if given.kind != "person" and (given.change or given.skew != "none"):
        parser.error("--change and --skew are for people only")
    generate(given.folder, given.records, seed=given.seed, change=given.change, skew=given.skew, kind=given.kind)


if __name__ == "__main__":
    main()
