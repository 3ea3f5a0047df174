"""The rules of docs/ids.md in plain Python. An ID is (founder, n), and records are as old as they sort."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Id:
    born: tuple
    anchor: str
    since: dict[str, int] = field(default_factory=dict)
    ended: int | None = None
    successor: tuple | None = None
    merged_at: int | None = None


class IdentityModel:
    def __init__(self):
        self.ids, self.holding, self.snapshot = {}, {}, 0

    def run(self, clusters, edited=(), primaries=(), age=str, rewritten=()):
        """Each record's ID, given clusters, a count of each record's edited values, and ranked primaries."""
        self.snapshot, self.age = self.snapshot + 1, age
        self.place = {record: cluster for cluster in clusters for record in cluster}
        self.drift = Counter(edited)
        self.vacated = {
            key
            for key, known in self.ids.items()
            if len(held := known.since.keys() & self.holding.keys()) == 1 and held <= set(rewritten)
        }
        originals = {key: self._originals(key) for key in self.ids}
        for key, known in self.ids.items():
            known.anchor = self._anchor(key, originals[key])
        winners = {cluster: self._winner(cluster, primaries) for cluster in clusters}
        self.holding = {record: winners[cluster] for record, cluster in self.place.items()}
        homes = {key: self.holding.get(known.anchor) for key, known in self.ids.items()}
        for key, known in self.ids.items():
            self._settle(key, homes[key] or homes.get(known.successor) or known.successor, originals.get(key, ()))
        for record, key in self.holding.items():
            self.ids[key].since.setdefault(record, self.snapshot)
        return self.holding

    def leads_to(self, key):
        key = self.ids[key].successor or key
        return [key] if self.ids[key].ended is None else []

    def _originals(self, key):
        merges = [other.merged_at for other in self.ids.values() if other.successor == key]
        return {record for record, since in self.ids[key].since.items() if all(since < at for at in merges)}

    def _anchor(self, key, originals):
        known = self.ids[key]
        home = self.place.get(known.anchor)
        shaken = any(self.drift[r] or r not in self.place for r in known.since if r in self.holding)
        if home and not (shaken and known.anchor in self.holding):
            return known.anchor

        def drift(record):
            return self.drift[record] if record in self.holding else 1

        def loyal(record):
            company = {self.holding[other] for other in self.place[record] if other in self.holding}
            stayed = not drift(record) or company == {known.successor or key}
            steadier = not home or drift(record) <= drift(known.anchor)
            return record in self.holding and record in originals and stayed and steadier

        def side(cluster):
            return sum(loyal(r) for r in left if r in cluster) + (cluster == home and not drift(known.anchor))

        def claim(record):
            cluster = self.place[record]
            standing = record not in self.holding, not loyal(record), drift(record), -side(cluster), cluster != home
            return standing, known.since[record], self.age(record)

        left = [r for r in known.since if r in self.place and r != known.anchor and (loyal(r) or not home)]
        heir = min(left, key=claim, default=None)
        if heir is None or self.place[heir] == home:
            return known.anchor
        return heir if not home or drift(known.anchor) or side(self.place[heir]) > 1 else known.anchor

    def _winner(self, cluster, primaries):
        anchored = [key for key, known in self.ids.items() if known.anchor in cluster]
        for record in primaries:
            if record in cluster and self.holding.get(record) in anchored:
                return self.holding[record]
        if anchored:
            return min(
                anchored,
                key=lambda key: (-(self.ids[key].ended or self.snapshot), key in self.vacated, self.ids[key].born),
            )
        founder = min(cluster, key=self.age)
        key = (founder, sum(key[0] == founder for key in self.ids))
        self.ids[key] = Id((self.snapshot, self.age(founder)), founder)
        return key

    def _settle(self, key, home, originals):
        known = self.ids[key]
        successor = None if home == key else home
        if successor != known.successor:
            known.successor, known.merged_at = successor, self.snapshot
        known.ended = None if home == key else known.ended or self.snapshot
        known.since = {
            record: since
            for record, since in known.since.items()
            if self.holding.get(record) in (None, key)
            or (self.holding[record] == successor and (record in originals or record == known.anchor))
        }
