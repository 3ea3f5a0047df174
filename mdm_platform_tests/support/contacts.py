"""The least that a project needs, where matching is not what is being tested."""


def contacts(**sources):
    """An entity type in which records with one email are one person."""
    columns = {"name": "name", "email": "email"}
    return {
        "kind": "person",
        "fields": {"name": "person_name", "email": "email"},
        "matching": {"method": "exact", "always_link": ["email"]},
        "sources": {name: {"key": "id", "columns": columns} | source for name, source in sources.items()},
    }


def people(count, start=0):
    rows = [f"{number},Person {chr(97 + number % 26) * 4},p{number}@acme.com" for number in range(start, start + count)]
    return "\n".join(["id,name,email", *rows, ""])
