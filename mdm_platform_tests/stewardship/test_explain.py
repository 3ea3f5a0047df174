import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.records import Record
from mdm_platform.stewardship.explain import explain
from mdm_platform.store import Store
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.stewarded import Stewarded, person

SETTINGS = """
region: US
entities:
  person:
    kind: person
    fields: {name: person_name, email: email, phone: phone, born: date, card: identifier, tax: identifier}
    matching: {always_link: [card], never_differ: [tax]}
    sources:
      crm:
        path: crm.csv
        key: id
        columns: &all {name: name, email: email, phone: phone, born: born, card: card, tax: tax}
      hr: {path: hr.csv, key: id, unique: true, columns: *all}
  device:
    kind: product
    fields: {serial: identifier}
    matching: {method: exact, always_link: [serial]}
    sources:
      fleet: {path: fleet.csv, key: id, columns: {serial: serial}}
"""


def row(key, number, card="", tax="", **changes):
    values = person(number) | changes
    return ",".join([key, values["Name"], values["Email"], values["Phone"], values["Born"], card, tax])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    crm = [
        *(row("same-a", 1), row("same-b", 1, card="C83915"), row("carded", 2, card="C83915")),
        *(row("namesake-a", 3), row("namesake-b", 4, Name=person(3)["Name"])),
        *(row("taxed-a", 5, tax="T59174"), row("taxed-b", 5, tax="T20683")),
        *(row("parted-a", 6), row("parted-b", 6), row("torn", 7), row("[red]odd\x1b", 8, Name="[b]Zed\x1b[2J Moss")),
    ]
    for name, rows in {"crm": crm, "hr": [row("first", 7), row("second", 7)]}.items():
        (folder / f"{name}.csv").write_text("\n".join(["id,name,email,phone,born,card,tax", *rows]))
    (folder / "fleet.csv").write_text("id,serial\n1,AB1234\n2,ab-1234\n3,ZX9876\n")
    (folder / "mdm.yaml").write_text(SETTINGS)
    project = Stewarded(folder).run()
    project.decide("no-match", "crm:parted-a", "crm:parted-b")
    project.run(accept=True)
    project.decide("match", "crm:taxed-a", "crm:taxed-b")
    return project


def why(project, left, right, snapshot=None):
    loaded = load_project(project.folder)
    store = Store.open(loaded)
    return explain(loaded, store, store.snapshots.get(snapshot), Record.parse(left), Record.parse(right))


def test_the_path_names_each_link_through_the_entity(project):
    path = why(project, "crm:same-a", "crm:carded").path
    assert [(step.end.id, step.reason) for step in path] == [("same-b", "model"), ("carded", "same card")]


@pytest.mark.parametrize(
    ("left", "right", "cause", "said"),
    [
        ("crm:same-a", "crm:torn", "never compared", "no blocking key"),
        ("crm:namesake-a", "crm:namesake-b", "scored too low", "merging needs"),
        ("crm:taxed-a", "crm:taxed-b", "rule", "different tax"),
        ("hr:first", "hr:second", "rule", "hr is unique"),
        ("crm:parted-b", "crm:parted-a", "decision", "decision 1"),
        ("crm:torn", "hr:first", "fits two entities", "hr:second"),
        ("fleet:1", "fleet:3", "no rule", "No rule"),
    ],
)
def test_a_non_match_has_its_reason(project, left, right, cause, said):
    (reason,) = why(project, left, right).reasons
    assert reason.cause == cause and said in reason.sentence


@pytest.mark.parametrize("right", ["crm:namesake-b", "hr:first"])
def test_the_prior_and_the_evidence_add_up_to_the_weight(project, right):
    weighing = why(project, "crm:namesake-a", right).weighing
    assert sum(term.bits for term in weighing.terms) == pytest.approx(weighing.weight)
    assert -15 < weighing.terms[0].bits < 0
    assert any(term.fields == ("born",) and term.bits < 0 for term in weighing.terms)


def test_an_earlier_snapshot_and_a_waiting_decision_are_told_apart(project):
    assert why(project, "crm:parted-a", "crm:parted-b", snapshot=1).together
    assert why(project, "crm:taxed-a", "crm:taxed-b").awaited == "match"


def test_exact_matching_is_explained_without_weights(project):
    shown = mdm("explain", "fleet:1", "fleet:2", "--project", project.folder).out
    assert "fleet:1 -> fleet:2: same serial" in shown and "Weight" not in shown


def test_values_and_keys_stay_text_in_the_terminal(project):
    shown = mdm("explain", "crm:[red]odd\x1b", "crm:torn", "--project", project.folder).out
    assert "[b]Zed" in shown and "crm:[red]odd" in shown and "\x1b" not in shown


@pytest.mark.parametrize(
    ("left", "right", "said"),
    [
        ("crm:torn", "crm:no'body", "not a live record"),
        ("crm:torn", "erp:1", "a source"),
        ("crm:torn", "crm:torn", "twice"),
        ("crm:torn", "fleet:1", "different entity types"),
        ("torn", "crm:torn", "SOURCE:ID"),
    ],
)
def test_wrong_records_are_refused(project, left, right, said):
    refused = mdm("explain", left, right, "--project", project.folder)
    assert refused.code == 2 and said in refused.err


def test_exact_matching_has_a_report_and_an_evaluation_but_no_questions(project, tmp_path):
    where = ("--project", project.folder, "--entity", "device")
    (tmp_path / "truth.csv").write_text("source,id,entity\nfleet,1,x\nfleet,2,x\nfleet,3,y\n")
    assert '"blocking_recall": 1.0' in mdm("evaluate", tmp_path / "truth.csv", "--json", *where).out
    assert len(mdm("review", *where).out.splitlines()) == 1
    assert mdm("report", "--output", tmp_path / "report.html", *where).code == 0
