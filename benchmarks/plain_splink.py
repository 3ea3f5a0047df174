"""The baseline: Splink alone, tuned for the layout that `benchmarks.generate` writes.

    python -m benchmarks.plain_splink FOLDER CLUSTERS.csv

It cleans, trains, scores and clusters, and writes source, id, cluster_id. It makes no lasting IDs or golden records,
and checks nothing.
"""

import argparse
from pathlib import Path
from typing import Any

import duckdb
import splink.comparison_level_library as levels
import splink.comparison_library as comparisons
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

MERGE_PROBABILITY = 0.995

_CLEAN = r"""
create table contacts as
with raw as (
    select 'crm' as source, id, concat_ws(' ', "First Name", "Last Name") as name, "Email" as email,
        "Phone" as phone, "Company" as company, "Street" as street, "Birthdate"::date as born
    from read_csv($folder || '/crm.csv', all_varchar = true)
    union all by name
    select 'billing' as source, id, customer_name as name, email_address as email, telephone as phone,
        address as street, strptime(dob, '%m/%d/%Y')::date as born
    from read_csv($folder || '/billing.csv', all_varchar = true)
    union all by name
    select 'support' as source, id, name, email, mobile as phone, organization as company
    from read_csv($folder || '/support.csv', all_varchar = true)
),
parsed as (
    select *,
        regexp_extract_all(regexp_replace(strip_accents(lower(name)), '^dr\. | jr\b', '', 'g'), '[a-z'']+') as words,
        contains(name, ',') as family_first, regexp_replace(phone, '^\+1|\D', '', 'g') as digits
    from raw
)
select row_number() over () as unique_id, source, id,
    if(family_first, words[-1], words[1]) as given,
    if(family_first, words[1], words[-1]) as family,
    if(contains(email, '@') and split_part(lower(email), '@', 1) not in ('info', 'noemail'), lower(email), null)
        as email,
    nullif(try_cast(digits as bigint), 0) as phone,
    regexp_extract(lower(company), '^[^ ,]+') as company,
    regexp_extract(lower(street), '^\d+ \S+') as street,
    nullif(born, date '1900-01-01') as born
from parsed
"""


def _name(column: str, other: str) -> Any:
    return comparisons.CustomComparison(
        output_column_name=column,
        comparison_levels=[
            levels.NullLevel(column),
            levels.ExactMatchLevel(column, term_frequency_adjustments=True),
            levels.CustomLevel(f"{column}_l = {other}_r and {other}_l = {column}_r"),
            levels.JaroWinklerLevel(column, 0.88),
            levels.CustomLevel(f"left({column}_l, 1) = left({column}_r, 1)"),
            levels.ElseLevel(),
        ],
    )


def _settings() -> SettingsCreator:
    return SettingsCreator(
        link_type="dedupe_only",
        retain_matching_columns=False,
        comparisons=[
            _name("given", "family"),
            _name("family", "given"),
            comparisons.LevenshteinAtThresholds("email", 2),
            comparisons.LevenshteinAtThresholds("street", 2),
            comparisons.ExactMatch("phone").configure(term_frequency_adjustments=True),
            comparisons.ExactMatch("company"),
            comparisons.ExactMatch("born"),
        ],
        blocking_rules_to_generate_predictions=[
            block_on("email"),
            block_on("street"),
            block_on("phone", "family"),
            block_on("phone", "left(given, 1)"),
            block_on("born", "family"),
            block_on("born", "given"),
            block_on("company", "family"),
        ],
    )


def link(folder: Path, output: Path) -> None:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(_CLEAN, {"folder": str(folder)})
        linker = Linker(DuckDBAPI(connection=database).register("contacts"), _settings())
        linker.training.estimate_probability_two_random_records_match([block_on("email")], recall=0.35)
        linker.training.estimate_u_using_random_sampling(max_pairs=1e7, seed=1)
        for rule in (block_on("email"), block_on("given", "family", "born")):
            linker.training.estimate_parameters_using_expectation_maximisation(rule)
        pairs = linker.inference.predict(threshold_match_probability=MERGE_PROBABILITY)
        clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, MERGE_PROBABILITY)
        database.sql(f"select source, id, cluster_id from {clusters.physical_name}").write_csv(str(output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    given = parser.parse_args()
    link(given.folder, given.output)


if __name__ == "__main__":
    main()
