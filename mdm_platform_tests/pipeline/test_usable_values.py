"""Hierarchies, opt-outs and maps through whole runs. The projects and the query are those of the manual."""

import re
from decimal import Decimal
from pathlib import Path

import duckdb

from mdm_platform.connectors.editions import Edition
from mdm_platform.pipeline.stages.standardization import STANDARDIZATION
from mdm_platform_tests.support.golden import entity_type, prepare, record
from mdm_platform_tests.support.living import Living
from mdm_platform_tests.support.standardized import standardize

PAGE = (Path(__file__).parents[2] / "docs" / "hierarchies.md").read_text("utf-8")
COMPANIES, HOUSEHOLDS = re.findall(r"^```yaml\n(.*?)^```", PAGE, re.M | re.S)
(ROLL_UP,) = re.findall(r"^```sql\n(.*?)^```", PAGE, re.M | re.S)

SUBSCRIBERS = """
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, out: opt_out, tier: {type: category, map: tiers.csv}}
    matching: {method: exact, always_link: [email]}
    sources:
      crm:
        key: id
        mode: full
        merged_into: winner
        columns: {name: name, email: email, out: out, tier: tier}
"""


def rows(header, *lines):
    return [dict(zip(header.split(","), line.split(","), strict=True)) for line in lines]


def test_revenue_rolls_up_through_the_trees_of_two_sources(tmp_path):
    exact = COMPANIES.replace("    sources:", "    matching: {method: exact, always_link: [website]}\n    sources:")
    living = Living(tmp_path, exact)
    living.run(
        crm=rows("Id,ParentId,Name,Website", "1,,Fernhill,fernhill.com", "2,1,Fernhill UK,fernhill.co.uk"),
        billing=rows(
            "id,payer,name,url", "7,,Fernhill UK,fernhill.co.uk", "8,7,Fernhill Leeds,", "9,,Ironside,ironside.com"
        ),
        invoices=rows("number,customer,amount", "1,7,10", "2,8,5.50", "3,9,3"),
    )
    assert sorted(row["depth"] for row in living.table("hierarchy", entity="company")) == [0, 0, 1, 2]
    with duckdb.connect() as database:
        for name, table in Edition.current(living.store).tables().items():
            database.execute(f"create view {name} as {table.query}")
        assert database.execute(ROLL_UP).fetchall() == [("Fernhill", Decimal("15.50")), ("Ironside", 3)]


def test_people_of_one_name_and_address_share_a_household(tmp_path):
    living = Living(
        tmp_path,
        HOUSEHOLDS.replace("kind: person", "kind: person\n    matching: {method: exact, always_link: [email]}"),
    )
    people = rows(
        "id,First Name,Last Name,Email,Street,Zip",
        "1,Ann,Okafor,ann@postbox.net,14 Maple Street,97219",
        "2,Bo,Okafor,bo@postbox.net,14 Maple St,97219",
        "3,Cy,Okafor,cy@postbox.net,9 Alder Road,97219",
    )
    living.run(people=people, homes=people)
    homes = {row["first"]: row["household_entity_id"] for row in living.table("golden", entity="person")}
    assert None is not homes["Ann"] == homes["Bo"] != homes["Cy"]


def test_opt_outs_outlive_their_records_and_an_edited_map_is_a_change(tmp_path):
    def published(column):
        return {row["name"]: row[column] for row in living.table("golden_clean")}

    (tmp_path / "tiers.csv").write_text("value,standard\ng,Gold\n")
    living = Living(tmp_path, SUBSCRIBERS)
    crm = rows(
        "id,winner,name,email,out,tier",
        "1,,Ann Lee,ann@postbox.net,false,G",
        "2,,Bo Ng,bo@postbox.net,false,s",
        "3,,Cy Roy,cy@postbox.net,false,",
        "4,2,Bob Ng,bob@postbox.net,true,",
        "5,,Ann Lee,ann@postbox.net,true,",
    )
    living.run(crm=crm)
    warnings = [check["name"] for check in living.store.snapshots.get().manifest.checks if check["status"] != "passed"]
    assert (published("tier")["Bo Ng"], warnings) == ("s", ["tier_mapped"])

    living.run(crm=crm[:3], accept=True)
    assert published("out") == {"Ann Lee": True, "Bo Ng": True, "Cy Roy": False}

    (tmp_path / "tiers.csv").write_text("value,standard\ng,Gold\ns,Silver\n")
    living.configure(SUBSCRIBERS)
    living.run(full=True)
    assert published("tier") == {"Ann Lee": "Gold", "Bo Ng": "Silver", "Cy Roy": None}
    assert published("out") == {"Ann Lee": True, "Bo Ng": True, "Cy Roy": False}
    assert [(row["change"], row["fields"]) for row in living.table("golden_changes")] == [("updated", ["tier"])]


def test_values_that_cannot_be_cleaned_or_formatted_are_counted_in_warnings(engine):
    entity = entity_type({"phone": "phone", "cents": {"type": "number", "clean": "cast(value as integer)"}})
    prepare(engine, entity, [record("a:1", phone="503-244-7180", cents="$5"), record("a:2", phone="+49 30 901820")])
    checks = {check.name: check for check in STANDARDIZATION.checks(entity)}
    assert engine.count(checks["phone_country_known"].rows) == 0
    standardize(engine, entity, None)
    assert [engine.count(checks[name].rows) for name in ("phone_country_known", "cents_cleaned")] == [1, 1]
