import csv
import json

import pytest
import xlsxwriter

from mdm_platform.config.loading import load_project
from mdm_platform.profiling import Choices, add_sources
from mdm_platform.profiling.columns import SAMPLE_ROWS
from mdm_platform_tests.support.cli import mdm

CRM = """\
Customer ID,First Name,Last Name,E-mail,Mobile Phone,Work Phone,DOB,Status,Balance,Manager Name,Created At,Last Modified
1,Ann,Lee,ann@a.org,503-244-7180,503-555-0101,1980-01-02,active,10.5,Mary Roy,2020-01-01,2021-01-01T10:00:00Z
2,Robert,Ng,bo@b.org,503-244-7181,503-555-0102,1975-03-04,closed,7,Mary Roy,2020-02-01,2021-02-01T10:00:00Z
"""


@pytest.fixture
def init(tmp_path):
    def run(*options, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.csv").write_text(text, encoding="utf-8")
        return mdm("init", *(tmp_path / f"{name}.csv" for name in files), "--project", tmp_path, *options)

    return run


@pytest.fixture
def infer(init, tmp_path):
    def run(*options, **files):
        outcome = init(*options, **files)
        assert outcome.code == 0, outcome.err
        (entity,) = load_project(tmp_path).settings.entities.values()
        return entity

    return run


def types(entity):
    return {name: field.type for name, field in entity.fields.items()}


def test_a_contact_export_needs_no_options(infer, tmp_path):
    entity = infer(crm=CRM)
    source = entity.sources["crm"]
    assert entity.kind == "person"
    assert (source.path, source.mode, source.key) == ("crm.csv", "full", ["Customer ID"])
    assert (source.created, source.updated) == ("Created At", "Last Modified")
    assert types(entity) == {
        "first_name": "given_name",
        "last_name": "family_name",
        "e_mail": "email",
        "mobile_phone": "phone",
        "work_phone": "phone",
        "dob": "date",
        **dict.fromkeys(["status", "balance", "manager_name"], "passthrough"),
    }
    schema = (tmp_path / "mdm.yaml").read_text().splitlines()[0].partition("$schema=")[2]
    assert "entities" in json.loads((tmp_path / schema).read_text())["properties"]


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        (
            "Kundennummer;Vorname;Name;Straße;Hausnr.;PLZ;Ort;Geburtsdatum\n7;Uwe;Koch;Ringweg;5;01067;Dresden;13.02.1970\n",
            "person",
            "given_name family_name street house_number postcode city date",
        ),
        (
            "Nombre,Apellidos,Correo electrónico,Teléfono\nLucía,Soto Gil,l@s.es,612 345 678\n",
            "person",
            "given_name family_name email phone",
        ),
        (
            "a,b,c,d,e\nMary Lee,m@a.org,(503) 244-7180,9 Mesa Dr,Reno\n"
            "John Ng,j@a.org,(503) 244-7181,8 Oak St,Provo\n",
            "person",
            "person_name email phone address city",
        ),
        (
            "Company,Contact Name,Website,VAT No,Country\nAcme Ltd,Mary Lee,acme.co.uk,GB12,UK\n"
            "Voss AG,Uwe Koch,voss.de,DE34,DE\n",
            "organization",
            "organization_name passthrough website identifier country",
        ),
        (
            "firstname,lastname,dateofbirth,homephone,contact\nAnn,Lee,2001-01-02,5032447180,Email\n",
            "person",
            "given_name family_name date phone passthrough",
        ),
        ("name,city\nAcme Inc,Reno\nVoss GmbH,Bonn\n", "organization", "organization_name city"),
        (
            "name,address,lat,lng\nRosa's Grill,9 Mesa Dr,39.5,-119.8\nOak Library,8 Oak St,40.2,-111.6\n",
            "location",
            "organization_name address latitude longitude",
        ),
        (
            'Product Name,Brand,EAN,Price,In Stock\nKettle K200,Voss,4006381333931,"19,99",yes\n',
            "product",
            "title organization_name identifier number passthrough",
        ),
    ],
)
def test_kind_and_types_come_from_headers_and_values(infer, text, kind, expected):
    entity = infer(export=text)
    assert (entity.kind, list(types(entity).values())) == (kind, expected.split())


def test_values_overrule_a_misleading_header(infer):
    entity = infer(a="name,region,state,email_ok\nMary Lee,France,active,yes\nJohn Ng,Japan,closed,no\n")
    assert types(entity) == {
        "name": "person_name",
        "region": "country",
        "state": "passthrough",
        "email_ok": "passthrough",
    }


def test_the_users_options_win(infer, tmp_path):
    options = ["--kind=organization", "--key=e-mail", "--field=Status=category", "--field=DOB=passthrough"]
    entity = infer(*options, "--unique=crm", "--region=gb", crm=CRM)
    assert (entity.kind, entity.sources["crm"].key, entity.sources["crm"].unique) == ("organization", ["E-mail"], True)
    assert types(entity).items() >= {"status": "category", "dob": "passthrough", "e_mail": "email"}.items()
    assert load_project(tmp_path).settings.region == "GB"


def test_columns_are_aligned_by_type_then_name_and_values(infer):
    entity = infer(crm=CRM, shop="buyer,mail,office,cell\nAnn Lee,ann@a.org,(503) 555-0101,(503) 244-7180\n")
    assert entity.sources["shop"].columns == {
        "buyer": "buyer",
        "e_mail": "mail",
        "work_phone": "office",
        "mobile_phone": "cell",
    }


def test_different_facts_of_one_type_stay_apart(infer):
    entity = infer(
        a="name,passport,ssn,city,gender\nAnn Lee,481516234,201-77-7719,Reno,f\n",
        b="name,tax_id,social_security_no,birth_place,job\nJohn Ng,951516200,301-77-7000,Reno,cook\n",
    )
    assert list(entity.sources["b"].columns) == ["name", "tax_id", "ssn", "birth_place", "job"]


def test_two_systems_own_numbers_are_not_compared(infer):
    text = "id,name,customer_no,household_id\nx,Ann Lee,1,H481\ny,John Ng,2,H951\n"
    assert types(infer(a=text, b=text)) == {
        "name": "person_name",
        "customer_no": "passthrough",
        "household_id": "passthrough",
    }


@pytest.mark.parametrize(
    ("text", "key"),
    [
        pytest.param("id,email\n1,a@a.org\n1,a@a.org\n2,b@a.org\n", ["id"], id="a whole row repeated"),
        pytest.param("id,email\n1,a@a.org\n1,b@a.org\n", [], id="repeated"),
        pytest.param("id,email\n1,a@a.org\n,b@a.org\n", [], id="blank"),
        pytest.param("row,email,company_id\n1,a@a.org,7\n2,b@a.org,8\n", [], id="unique by chance"),
        pytest.param(
            "id,email\n" + "".join(f"{row},a{row}@a.org\n" for row in range(SAMPLE_ROWS + 1)) + "0,late@a.org\n",
            [],
            id="repeated beyond the sample",
        ),
    ],
)
def test_only_a_true_key_is_inferred(infer, text, key):
    assert infer(a=text).sources["a"].key == key


def test_a_time_that_cannot_be_read_is_left_as_a_passthrough(infer):
    entity = infer(a="email,updated\na@a.org,01/02/2020\n")
    assert (entity.sources["a"].updated, entity.fields["updated"].type) == (None, "passthrough")


def test_awkward_headers_and_file_names_stay_text(infer, tmp_path):
    headers = ["Email", "source", "a: b # c", "null", "007", "*x", 'say "hi"', "氏名", "%", "e_mail!", "E mail?"]
    with (tmp_path / "draft").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([headers, ["a@a.org", *"1234567890"]])
    source = infer(**{"true [1] #x": (tmp_path / "draft").read_text(encoding="utf-8")}).sources["true [1] #x"]
    assert list(source.columns.values()) == headers
    assert list(source.columns)[:5] == ["email", "original_source", "a_b_c", "null", "column_007"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--field=Statos=category", "Did you mean 'Status'"),
        ("--field=Status=categry", "Did you mean 'category'"),
        ("--field=Status", "COLUMN=TYPE"),
        ("--key=nope", "not a column"),
        ("--kind=animal", "not a kind"),
        ("--unique=erp", "--unique"),
        ("--region=UK", "GB"),
    ],
)
def test_a_mistaken_option_is_refused_and_nothing_is_written(init, tmp_path, option, message):
    outcome = init(option, crm=CRM)
    assert (outcome.code, message in outcome.err) == (2, True)
    assert not (tmp_path / "mdm.yaml").exists()


def test_a_file_with_nothing_to_match_on_is_refused(init):
    outcome = init("--kind=person", a="status,amount\nactive,7\n")
    assert (outcome.code, "--field" in outcome.err) == (2, True)


def test_existing_settings_are_never_overwritten(init, tmp_path):
    (tmp_path / "mdm.yaml").write_text("mine")
    assert init(crm=CRM).code == 2
    assert (tmp_path / "mdm.yaml").read_text() == "mine"


def test_a_file_of_a_new_name_becomes_a_source_and_edits_are_kept(infer, tmp_path):
    infer(crm=CRM)
    settings = tmp_path / "mdm.yaml"
    edited = settings.read_text().replace("status: passthrough", "status: category  # ours")
    settings.write_text(edited)
    (tmp_path / "shop.csv").write_text("id,Status,mail,work tel,zip\n1,active,ann@a.org,503-555-0101,97219\n")

    add_sources(load_project(tmp_path), [tmp_path / "crm.csv", tmp_path / "shop.csv"], Choices(region="US"))

    project = load_project(tmp_path).settings
    columns = project.entities["person"].sources["shop"].columns
    assert columns == {"status": "Status", "e_mail": "mail", "work_phone": "work tel", "zip": "zip"}
    assert project.region == "US"
    assert set(edited.splitlines()) <= set(settings.read_text().splitlines())


def test_options_that_existing_settings_overrule_are_reported(infer, tmp_path):
    infer("--region=US", crm=CRM)
    project, files = load_project(tmp_path), [tmp_path / "crm.csv"]
    assert add_sources(project, files, Choices(kind="person", key="customer_id", region="US")) == []
    notes = add_sources(project, files, Choices(fields={"DOB": "text"}, region="GB"))
    assert [note.split()[0] for note in notes] == ["--field", "--region"]


FIRMS = "id,name,city\n1,Quillon Freight Ltd,Leeds\n2,Velmar Optics Inc,Reno\n3,Brisco Dairy GmbH,Bonn\n"


def test_what_was_decided_is_printed(init):
    people = "id,name,company_id,unsubscribed,owner\n1,Mary Lee,2,no,Ida Moss\n1,John Ng,3,yes,Ida Moss\n"
    printed = init(companies=FIRMS, people=people).err
    assert printed.splitlines()[1:-1] == [
        "Entity type organization",
        "  companies: key id",
        "    compared: name (organization_name), city (city)",
        "Entity type person",
        "  people: no key, as 'id' is repeated with other values in 1 of 2 rows",
        "    company_id refers to companies",
        "    compared: name (person_name)",
        "    consent: unsubscribed (opt_out)",
        "    kept, not compared: id, owner",
    ]


@pytest.mark.parametrize(("option", "name"), [("--kind=organization", "organization"), ("--entity=party", "party")])
def test_an_option_keeps_files_of_different_kinds_together(init, tmp_path, option, name):
    assert init(option, companies=FIRMS, crm=CRM).code == 0
    assert load_project(tmp_path).settings.owners == {"companies": name, "crm": name}


def test_small_numbers_are_no_reference_where_the_rows_disagree_or_two_sources_fit(init, tmp_path):
    people = "name,company,company_id\nMary Lee,Tenwick Ltd,1\nJohn Ng,Ostrava Inc,2\n"
    others = "id,name,city\n1,Harbrook LLC,Provo\n2,Norrby AB,Lund\n"
    assert init(a=FIRMS, b=others, c=people, d="name,company_id\nMary Lee,1\nJohn Ng,2\n").code == 0
    assert [feed.references for feed in load_project(tmp_path).settings.feeds.values()] == [{}] * 4


def test_a_key_of_the_same_type_is_no_reference_if_it_joins_different_names(infer):
    staff = "id,name\n0055g00000Ab001,Ida Moss\n0055g00000Ab002,Paul Renner\n"
    contacts = "name,coach__c\nMary Lee,0055g00000Ab001\nJohn Ng,0055g00000Ab002\n"
    assert infer(staff=staff, contacts=contacts).sources["contacts"].references == {}


def test_an_absent_systems_key_is_evidence_where_two_files_hold_it_for_the_same_names(infer):
    rows = [("Alder Dental", "Qq1Aa"), ("Corvid Legal", "Qq1AA"), ("Fathom Optics", "Qq1Ba")]
    text = "company,sf_id\n" + "".join(f"{name},0015g00000{key}\n" for name, key in rows)
    assert types(infer(billing=text, support=text))["sf_id"] == "identifier"


def test_a_history_is_keyed_by_its_latest_version(infer):
    source = infer(a="id,email,updated\n1,a@a.org,2024-01-05\n1,b@a.org,2024-02-05\n").sources["a"]
    assert (source.key, source.version) == (["id"], "updated")


@pytest.mark.parametrize(
    ("header", "last", "flag"),
    [
        ("deleted", "yes", "deleted"),
        ("deleted", "perhaps", None),
        ("archived", "yes", None),
        ("photo_deleted", "1", None),
    ],
)
def test_rows_are_deleted_only_by_a_readable_flag_on_the_row(infer, header, last, flag):
    assert infer(a=f"email,{header}\na@a.org,no\nb@a.org,{last}\n").sources["a"].deleted == flag


def test_opt_outs_share_a_field_by_channel(infer):
    entity = infer(
        a="email,DoNotCall,HasOptedOutOfEmail\na@a.org,true,false\n",
        b="email,Unsubscribed,donotphone,Do not SMS\na@a.org,true,false,true\n",
    )
    columns = {"has_opted_out_of_email": "Unsubscribed", "do_not_call": "donotphone", "do_not_sms": "Do not SMS"}
    assert entity.sources["b"].columns == {"email": "email", **columns}


def test_the_parts_of_each_address_stay_together_with_the_shared_one_first(infer):
    entity = infer(
        a="name,Business Street,Business City,Home Street,Home City\nMary Lee,1 Dock Rd,Salem,9 Mesa Dr,Reno\n",
        b="name,addr,town,zip\nMary Lee,9 Mesa Dr,Salem,89501\n",
    )
    assert entity.sources["b"].columns == {
        "name": "name",
        "home_street": "addr",
        "home_city": "town",
        "home_postcode": "zip",
    }
    assert entity.fields_of("address") == ["home_street", "business_street"]


def test_pack_sizes_must_not_differ(infer):
    entity = infer(
        a="Product,Brand,Pack Size\nHex Bolt M6,Voss,10\n", b="Item Name,Case Qty,Price\nHex Bolt M6,100,9.50\n"
    )
    assert (entity.fields["pack_size"].compare, entity.sources["b"].columns["pack_size"]) == ("veto", "Case Qty")


def test_events_that_refer_to_nothing_are_refused(init):
    outcome = init(companies=FIRMS, deals="id,name,amount,close_date\n1,Renewal,900,2024-05-01\n")
    assert (outcome.code, "deals.csv seems to list events" in outcome.err) == (2, True)


def test_a_workbooks_other_tables_are_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name, text in {"Firms": FIRMS, "People": "name,email\nMary Lee,m@a.org\n", "Notes": "Read me"}.items():
            sheet = book.add_worksheet(name)
            for row, line in enumerate(text.splitlines()):
                sheet.write_row(row, 0, line.split(","))
    assert "sheets not read: People." in mdm("init", tmp_path / "book.xlsx", "--project", tmp_path).err
