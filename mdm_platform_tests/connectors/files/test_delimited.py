import csv
import gzip
import io
import random

import pytest

from mdm_platform.config.sources import Feed
from mdm_platform.connectors.files import decoding, delimited, read_sample, read_table
from mdm_platform.errors import InputError
from mdm_platform_tests.support.feeds import read

CLEAN = "id,full name,group,country\n007,José Muñoz,€1,NA\n12345678901234567890,Null,,US\n"
ROWS = [
    {"id": "007", "full name": "José Muñoz", "group": "€1", "country": "NA"},
    {"id": "12345678901234567890", "full name": "Null", "group": None, "country": "US"},
]
HEADER, FIRST, SECOND = CLEAN.splitlines()


@pytest.fixture
def file(tmp_path):
    def write(content, name="people.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


SAME = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": f"{HEADER}\r\n{FIRST}\r{SECOND}",
    "title": "Contacts, May\n\n" + CLEAN,
    "padded title": "Contacts;;;\n" + CLEAN.replace(",", ";"),
    "export details": "Report,Contacts\nExported:,2024-05-01\n\n" + CLEAN,
    "group names": "Person,,Place,\n" + CLEAN,
    "blank rows": f"\n{HEADER}\n\n{FIRST}\n  \n,,,\n{SECOND}\n\n,,,\n",
    "spaces": CLEAN.replace(",", " , "),
    "all quoted": "".join('"' + line.replace(",", '", "') + '" \n' for line in CLEAN.splitlines()),
    "formulas that keep zeros": CLEAN.replace("007", '="007"'),
    "quoted formulas": CLEAN.replace("007", '"=""007"""'),
    "apostrophes that keep zeros": CLEAN.replace("007", "'007").replace("\n123", "\n'123"),
    "tabs that keep zeros": CLEAN.replace("007", '"\t007"'),
    "delimiter after every line": CLEAN.replace("\n", ",\n"),
    "delimiter after the rows": f"{HEADER}\n{FIRST},\n{SECOND},\n",
    "delimiter after the header": f"{HEADER},\n{FIRST}\n{SECOND}\n",
}


@pytest.mark.parametrize("expected", [(), ("ID", "Full_Name")])
@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_rows_of_the_clean_file(file, form, expected):
    assert read(file(SAME[form]), expected=expected) == (ROWS, {})


def test_gzipped_text_is_read(file):
    assert read(file(gzip.compress(CLEAN.encode()), "people.CSV.gz")) == (ROWS, {})


@pytest.mark.parametrize("footer", ["2 rows", "Total,,12.5,", "Exported on 2024-05-01,,,", "Prepared by,Sales,,"])
def test_a_footer_is_listed_and_is_no_record(file, footer):
    rows, rejects = read(file(f"{CLEAN}\n{footer}\n"))
    assert (rows, list(rejects)) == (ROWS, [5])


@pytest.mark.parametrize("last", ["9,,,", "Total,Paris,,FR", "9,Total,,"])
def test_a_sparse_last_row_is_a_record(file, last):
    rows, rejects = read(file(f"{CLEAN}{last}\n"))
    assert (len(rows), rejects) == (3, {})


def test_a_repeated_header_is_no_record(file):
    assert read(file(f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}\n")) == (ROWS, {3: "it repeats the header"})


def test_decimal_commas_do_not_pass_for_delimiters(file):
    rows, _ = read(file("name;lat;lon\nOslo, Norway;59,9;10,7\nRome, Italy;41,9;12,5\n"))
    assert rows[1] == {"name": "Rome, Italy", "lat": "41,9", "lon": "12,5"}


def test_a_malformed_row_costs_no_other(file):
    rows, rejects = read(
        file('id,name,city\n1,"Ann\nLee",Oslo\n2,Lee, Bob,\n3,"Cy,Bern\n4,Di\n5,"Doc" Ed,Riga\n6,"Flo",\n')
    )
    assert [row["name"] for row in rows] == ["Ann\nLee", '"Doc" Ed', "Flo"]
    assert rejects == {
        4: "it has 4 cells where the header has 3",
        5: "a quote is never closed",
        6: "it has 2 cells where the header has 3",
    }


def test_blank_and_repeated_names_are_made_distinct(file):
    rows, _ = read(file(",phone,Phone,name\n0,555,556,Ann\n"))
    assert rows == [{"column_1": "0", "phone": "555", "Phone_2": "556", "name": "Ann"}]


def test_another_encoding_is_named_and_never_guessed(file):
    path = file("id,name\n1,Иванов Сергей Петрович\n2,Смирнова Ольга\n".encode("cp1251"))
    with pytest.raises(InputError, match="encoding"):
        read(path)
    assert read(path, Feed(encoding="cp1251"))[0][1]["name"] == "Смирнова Ольга"


@pytest.mark.parametrize(
    ("region", "encoding", "name"),
    [
        ("TR", "cp1254", "Şükrü Doğan"),
        ("PL", "cp1250", "Michał Wiśniewski"),
        ("UA", "cp1251", "Олена Шевченко"),
        ("GR", "cp1253", "Ελένη Παππά"),
        ("JP", "cp932", "髙橋 花子"),
        ("BR", "cp1252", "João Gonçalves"),
    ],
)
def test_the_code_page_follows_the_region(file, region, encoding, name):
    for written in (encoding, "utf-8", "utf-16"):
        path = file(f"id,name,email\n1,{name},a@example.org\n".encode(written))
        assert read_sample(path, rows=1, region=region)["name"].to_pylist() == [name]
        assert read_sample(path, Feed(region=region), rows=1, region="KR")["name"].to_pylist() == [name]


def test_an_apostrophe_that_wraps_no_number_is_text(file):
    rows, _ = read(file("name,phone\n't Hooft,'+31 20 555 0100\n'90s Hits,=1+1\n"))
    assert rows == [{"name": "'t Hooft", "phone": "+31 20 555 0100"}, {"name": "'90s Hits", "phone": "=1+1"}]


WEIGHED = "id,name,born,weight\n{}1,Ann,1980-01-02,61\n2,Bob,1975-03-04,80.5\n3,Cy,1990-05-06,72\n"


@pytest.mark.parametrize(
    "legend",
    [
        ",,,-",
        ",,YYYY-MM-DD,kg",
        "--,----,----,------",
        "int,varchar(40),date,float",
        "[-],,,[kg]",
        "Member no.,Full name,Date of birth,Weight in kg",
        "Required,Required,Optional,Optional\n,,,kg",
    ],
)
def test_rows_that_describe_the_columns_are_listed_and_are_no_records(file, legend):
    rows, rejects = read(file(WEIGHED.format(legend + "\n")))
    assert [row["name"] for row in rows] == ["Ann", "Bob", "Cy"]
    assert list(rejects.values()) == ["it describes the columns"] * len(legend.splitlines())


@pytest.mark.parametrize("first", ["0,,,-", ",Di,,", "new,Di,unknown,n/a", "A7,Di,,heavy", ",(Di),1980-01-02,"])
def test_a_sparse_first_row_is_a_record(file, first):
    rows, rejects = read(file(WEIGHED.format(first + "\n")))
    assert (len(rows), rejects) == (4, {})


def test_an_accent_late_in_a_large_file_decides_the_encoding(file, monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 256)
    rows, _ = read(file(("id,name\n" + "1,Ann Lee\n" * 90 + "2,José Muñoz\n").encode("cp1252")))
    assert rows[-1]["name"] == "José Muñoz"


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.csv", "it is empty"),
        (b"", "a.xlsx", "it is empty"),
        (b"", "a.parquet", "it is empty"),
        (b"", "a.jsonl.gz", "it is empty"),
        (CLEAN.encode() + b"3,\xff,,\n", "a.csv", "it is not UTF-8"),
        (b"1,Ann,ann@example.org\n2,Bob,bob@example.org\n", "a.csv", "no header"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz", "cut short"),
        (CLEAN, "a.xlsx", "damaged"),
        (CLEAN, "a.parquet", "damaged"),
        (CLEAN, "a.pdf", "must end in"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(file, content, name, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(file(content, name))


@pytest.mark.parametrize("seed", range(10))
def test_cells_and_lines_survive_wherever_blocks_end(file, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", rng.randint(100, 400))
    monkeypatch.setattr(delimited, "_SMALL_BLOCK", rng.randint(1, 60))
    text, written = io.StringIO(), []
    writer = csv.writer(text, delimiter=rng.choice(",;\t"), lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerow(["id", "a", "b"])
    for number in range(60):
        cells = [str(number), *("x" + "".join(rng.choices('é ,;"\n', k=rng.randint(0, 3))) + "y" for _ in "ab")]
        written.append([*cells, text.getvalue().count("\n") + 1])
        writer.writerow(cells)
    table = read_table(file(text.getvalue()), required=["id", "a", "b"])
    assert [list(row.values()) for row in table.to_pylist()] == written


def test_a_list_is_read_under_the_callers_names_and_whole(file):
    table = read_table(file("Left ID;x\n007;1\n"), required=["left_id"], optional=["why"])
    assert table.to_pylist() == [{"left_id": "007", "why": None, "_line": 2}]
    with pytest.raises(InputError, match="line 3"):
        read_table(file("a,b\n1,2\n3\n"), required=["a"])
    with pytest.raises(InputError, match="no column c"):
        read_table(file("a,b\n1,2\n"), required=["a", "c"])
