"""A project of namesakes, crm:n and shop:n, who are one person exactly when they have the same tier."""

import csv
import io
import random

from mdm_platform_tests.support.stewarded import Stewarded, person

COUNT = 120
_SETTINGS = """
entities:
  person:
    kind: person
    fields: {name: person_name, tier: category}
    matching: {}
    sources:
      crm: {path: crm.csv, key: id, mode: full, columns: {name: name, tier: tier}}
      shop: {path: shop.csv, key: id, mode: full, columns: {name: name, tier: tier}}
"""


def tier(source, number):
    return random.Random(f"{source}{number}").choice(["gold", "silver"])


def are_one(left, right):
    return left[1] == right[1] and tier(*left) == tier(*right)


def pair_in(question):
    return (question["left_source"], question["left_id"]), (question["right_source"], question["right_id"])


class Namesakes(Stewarded):
    @classmethod
    def create(cls, folder):
        (folder / "mdm.yaml").write_text(_SETTINGS)
        for source in ("crm", "shop"):
            rows = [f"{number},{person(number)['Name']},{tier(source, number)}" for number in range(COUNT)]
            (folder / f"{source}.csv").write_text("\n".join(["id,name,tier", *rows]))
        return cls(folder)

    def set_matching(self, settings):
        (self.folder / "mdm.yaml").write_text(_SETTINGS.replace("matching: {}", f"matching: {settings}"))

    def questions(self, count):
        return list(csv.DictReader(io.StringIO(self.mdm("review", "--next", count).out)))

    def answer(self, questions):
        with (self.folder / "answers.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, questions[0])
            writer.writeheader()
            writer.writerows(q | {"decision": "match" if are_one(*pair_in(q)) else "no-match"} for q in questions)
        self.decide("--file", self.folder / "answers.csv")

    def mistakes(self):
        """The numbers whose two records are wrongly together or apart."""
        ids = self.ids()
        numbers = map(str, range(COUNT))
        return {n for n in numbers if (ids[f"crm:{n}"] == ids[f"shop:{n}"]) != are_one(("crm", n), ("shop", n))}
