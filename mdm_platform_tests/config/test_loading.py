import pytest
from dagster import ScheduleDefinition

from mdm_platform.config.loading import MAX_BYTES, load_project, parse_settings
from mdm_platform.config.project import Project
from mdm_platform.errors import InputError

VALID = """\
region: US
entities:
  contact:
    kind: person
    fields:
      email: email
      city: {type: city}
      spend: {type: number, survivorship: sum}
      note: passthrough
    survivorship: [most_recent, {source_priority: [crm, billing]}]
    groups:
      place: {fields: [city], survivorship: {trust: {crm: 1}}}
      rest: {fields: note, survivorship: {order_by: spend desc}}
    matching:
      always_link: [email]
      never_differ: city
      blocking: [[email, city]]
    sources:
      crm: {columns: {email: Email}, mode: full}
      billing: {references: {crm_id: crm}}
facts:
  orders: {references: {customer: billing}}
"""


def mistake_in(text):
    with pytest.raises(InputError) as caught:
        parse_settings(text)
    return str(caught.value)


@pytest.mark.parametrize(
    ("right", "wrong", "blamed", "advice"),
    [
        ("entities:", "entites:", "entites", "Did you mean 'entities'?"),
        ("orders:", "changes:", "changes", "`mdm export changes` is another table"),
        ("mode: full", "mdoe: full", "mdoe", "Did you mean 'mode'?"),
        ("mode: full", "mode: ful", "ful", "Did you mean 'full'?"),
        ("kind: person", "kind: human", "human", "Choose from: person, organization"),
        ("email: email", "email: e-mail", "e-mail", "Did you mean 'email'?"),
        ("{type: city}", "{type: City}", "City", "Did you mean 'city'?"),
        ("most_recent", "most_recnt", "most_recnt", "Did you mean 'most_recent'?"),
        ("most_recent", "trust", "trust", "`trust: {a: 0.9, b: 0.5}`"),
        ("source_priority", "source_priorty", "source_priorty", "Did you mean 'source_priority'?"),
        ("[crm, billing]", "[crm, biling]", "biling", "Did you mean 'billing'?"),
        ("{crm: 1}", "{cmr: 1}", "cmr", "Did you mean 'crm'?"),
        ("{crm: 1}", "{crm: -1}", "-1", "greater than 0"),
        ("fields: [city]", "fields: [citty]", "citty", "Did you mean 'city'?"),
        ("fields: note", "fields: city", "city", "already in the group 'place'"),
        ("fields: note", "fields: spend", "spend", "rules of its own"),
        ("always_link: [email]", "always_link: [emial]", "emial", "Did you mean 'email'?"),
        ("always_link: [email]", "always_link: [note]", "note", "never compared"),
        ("never_differ: city", "never_differ: cty", "cty", "Did you mean 'city'?"),
        ("[[email, city]]", "[[email, ctiy]]", "ctiy", "Did you mean 'city'?"),
        ("{email: Email}", "{mail: Email}", "mail", "Did you mean 'email'?"),
        ("crm_id: crm", "crm_id: CRM", "CRM", "Did you mean 'crm'?"),
        ("customer: billing", "customer: bills", "bills", "Did you mean 'billing'?"),
        ("spend desc", "spent desc", "spent", "Did you mean 'spend'?"),
        ("spend desc", "random()", "random", "when no record has changed"),
        ("spend desc", "current_date - _updated_at", "current_date", "when no record has changed"),
        ("spend desc", "max(spend)", "max", "one record at a time"),
        ("spend desc", "spend; drop table golden", "spend", "not a SQL ordering"),
        ("spend desc", "lenght(email)", "lenght", "does not exist"),
        ("type: number, survivorship: sum", "type: email, survivorship: sum", "sum", "number or passthrough"),
        ("survivorship: sum", "survivorship: [max, collect]", "survivorship", "collect must come first"),
        ("region: US", "schedule: 0 25 * * *", "0 25", "as in cron"),
        ("region: US", "schedule: nightly", "nightly", "as in cron"),
        ("crm: {columns: {email: Email}, ", "crm: {", "crm", "which column holds each field"),
        ("region: US", "region: UK", "UK", "Did you mean 'GB'?"),
        ("kind: person", "kind:", "kind", "has no value"),
        ("note: passthrough", "email: phone", "email", "already set on line 6"),
        ("note: passthrough", "EMAIL: phone", "EMAIL", "differ by more than case"),
        ("note: passthrough", "Source_ID: text", "Source_ID", "their own column"),
        ("note: passthrough", "my note: text", "my note", "single underscores"),
        ("billing: {references", "'a:b': {references", "'a:b'", "no : /"),
        ("billing: {references", "../up: {references", "../up", "no : /"),
        ("orders:", "crm:", "crm", "taken by entities.contact.sources.crm"),
        ("contact:", "Contact:", "Contact", "a-z"),
    ],
)
def test_a_mistake_gets_its_line_its_column_and_advice(right, wrong, blamed, advice):
    start = VALID.index(right)
    text = VALID.replace(right, wrong, 1)
    before = text[: text.index(blamed, start)].split("\n")
    message = mistake_in(text)
    assert message.startswith(f"mdm.yaml:{len(before)}:{len(before[-1]) + 1}: ")
    assert advice in message


def test_a_missing_setting_is_named_at_its_section():
    message = mistake_in(VALID.replace("    kind: person\n", ""))
    assert message == "mdm.yaml:3:3: entities.contact: the setting 'kind' is required"


def test_separate_mistakes_are_reported_together():
    assert len(mistake_in(VALID.replace("US", "USA").replace("person", "people")).splitlines()) == 2


def test_text_that_yaml_could_misread_stays_as_written():
    placeholders = "note: {type: passthrough, placeholders: [0000, 1900-01-01, no, 1_000, 0x1F, 1e5, 99]}"
    settings = parse_settings(VALID.replace("US", "NO").replace("note: passthrough", placeholders))
    assert settings.region == "NO"
    written = ["0000", "1900-01-01", "no", "1_000", "0x1F", "1e5", "99"]
    assert settings.entities["contact"].fields["note"].placeholders == written


@pytest.mark.parametrize("name", ["CRM export 2024", "crm-eu", "2024", "顧客", "O'Neil (v1.2)"])
def test_a_file_stem_can_name_a_source(name):
    assert name in parse_settings(VALID.replace("billing", name)).owners


@pytest.mark.parametrize("schedule", ["@daily", "*/15 8-18 * * MON-fri", "0 0 1,15 jan 7", "0 3 L * *", "0 3 * * 1#2"])
def test_an_accepted_schedule_is_one_that_dagster_takes(schedule):
    settings = parse_settings(f"schedule: '{schedule}'\n{VALID}")
    assert ScheduleDefinition(name="s", job_name="job", cron_schedule=settings.schedule).cron_schedule == schedule


def test_a_type_resolved_in_the_warehouse_is_not_offered_to_local_commands(tmp_path):
    visitor = """
  visitor:
    kind: person
    in_warehouse: true
    fields: {email: email}
    matching: {method: exact, always_link: [email]}
    sources: {web: {bigquery: site.visitors, key: id, columns: {email: email}}}
publish: {bigquery: master}
facts:"""
    project = Project(tmp_path, parse_settings(VALID.replace("\nfacts:", visitor)))
    assert project.entity_name(None) == "contact"
    assert list(project.local.settings.owners) == ["crm", "billing"]
    with pytest.raises(InputError, match="dataset master"):
        project.entity_name("visitor")


def test_sources_can_share_settings_through_an_anchor():
    text = VALID.replace("crm: {col", "crm: &crm {col").replace("billing: {", "billing: {<<: *crm, mode: changes, ")
    billing = parse_settings(text).entities["contact"].sources["billing"]
    assert (billing.columns, billing.mode) == ({"email": "Email"}, "changes")


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (None, "mdm init"),
        (b"", "'entities' is required"),
        (b"- a list", "name: value"),
        (b"entities:\n\tcontact: {}", r"mdm.yaml:2:1: .* not tabs"),
        (b"entities: [a\nregion: US", "from line 1"),
        (b"# caf\xe9", "UTF-8"),
        (b"region: \x00", "control character"),
        (b"entities: &loop [*loop]", "alias that contains itself"),
        (b"#" * (MAX_BYTES + 1), "larger than"),
        ("\n".join(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 9 if n else ''}0]" for n in range(9)).encode(), "more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_refused_with_a_remedy(tmp_path, content, advice):
    if content is not None:
        (tmp_path / "mdm.yaml").write_bytes(content)
    with pytest.raises(InputError, match=advice):
        load_project(tmp_path)


def test_a_file_saved_on_windows_loads(tmp_path):
    (tmp_path / "mdm.yaml").write_bytes(VALID.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_project(tmp_path).settings == parse_settings(VALID)


def test_a_misspelt_source_or_entity_type_on_the_command_line_gets_a_suggestion(tmp_path):
    (tmp_path / "mdm.yaml").write_text(VALID)
    project = load_project(tmp_path)
    with pytest.raises(InputError, match="Did you mean 'billing'"):
        project.entity_of("biling")
    with pytest.raises(InputError, match="Did you mean 'contact'"):
        project.entity_name("contacts")
