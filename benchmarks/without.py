"""Runs `mdm` with some of the matcher's rules left out.

    python -m benchmarks.without "TABLE/ENTRY;..." COMMAND...

A rule is an entry in the files of `mdm_platform/stages/linkage/priors`, such as `given/nickname` or `lookalikes/twins`.
"""

import sys

from mdm_platform.config.fields import KINDS
from mdm_platform.stages.linkage.priors import document


def leave_out(rule: str) -> None:
    table, _, entry = rule.partition("/")
    holders = [tables[table] for tables in map(document, ("common", *KINDS)) if entry in tables.get(table, {})]
    if not holders:
        sys.exit(f"The priors have no entry '{entry}' in a table '{table}'.")
    for holder in holders:
        del holder[entry]


if __name__ == "__main__":
    from mdm_platform.cli.app import main

    for named in sys.argv[1].split(";"):
        leave_out(named)
    main(sys.argv[2:])
