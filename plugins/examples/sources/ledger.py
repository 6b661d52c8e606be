"""Who claimed what, and how it turned out. A SQLite file, in which each stack has its own claims."""

import sqlite3
from dataclasses import dataclass
from pathlib import Path

SCHEMA = """
CREATE TABLE IF NOT EXISTS claims (
    id INTEGER PRIMARY KEY,
    stack TEXT NOT NULL,
    source TEXT NOT NULL,
    domain TEXT NOT NULL,
    statement TEXT NOT NULL,
    memory TEXT NOT NULL,
    held INTEGER -- NULL while the claim is open
);
CREATE INDEX IF NOT EXISTS claims_by_source ON claims (stack, source, domain);
"""
SELECT_CLAIMS = "SELECT id, source, domain, statement, memory, held FROM claims WHERE stack = ?"
SELECT_RECORDS = """
SELECT source, domain, sum(held IS 1), sum(held IS 0), sum(held IS NULL) FROM claims WHERE stack = ?
"""


@dataclass(frozen=True)
class Claim:
    id: int
    source: str
    domain: str
    statement: str
    memory: str
    held: int | None


@dataclass(frozen=True)
class Record:
    """How one source's claims in one domain have turned out."""

    source: str
    domain: str
    held: int
    failed: int
    open: int

    def trust(self, caution: float) -> float:
        """The share that held, counting `caution` imagined claims of which half did."""
        return round((self.held + caution / 2) / (self.held + self.failed + caution), 3)


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.executescript(SCHEMA)

    def add(self, stack: str, source: str, domain: str, statement: str, memory: str) -> int:
        insert = "INSERT INTO claims (stack, source, domain, statement, memory) VALUES (?, ?, ?, ?, ?)"
        return self._db.execute(insert, (stack, source, domain, statement, memory)).lastrowid or 0

    def settle(self, claim: Claim, held: bool) -> None:
        self._db.execute("UPDATE claims SET held = ? WHERE id = ?", (held, claim.id))

    def claim(self, stack: str, claim_id: int) -> Claim | None:
        row = self._db.execute(f"{SELECT_CLAIMS} AND id = ?", (stack, claim_id)).fetchone()
        return Claim(*row) if row else None

    def open_claims(self, stack: str) -> list[Claim]:
        rows = self._db.execute(f"{SELECT_CLAIMS} AND held IS NULL ORDER BY id", (stack,))
        return [Claim(*row) for row in rows]

    def record(self, stack: str, claim: Claim) -> Record:
        query = f"{SELECT_RECORDS} AND source = ? AND domain = ?"
        return Record(*self._db.execute(query, (stack, claim.source, claim.domain)).fetchone())

    def records(self, stack: str) -> list[Record]:
        query = f"{SELECT_RECORDS} GROUP BY source, domain ORDER BY source, domain"
        return [Record(*row) for row in self._db.execute(query, (stack,))]

    def close(self) -> None:
        self._db.close()
