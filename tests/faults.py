"""What the tests of faults look at, without the help of the code that they judge."""

import sqlite3
from contextlib import closing

from tests.command import summary


def analysed(result):
    try:
        with closing(sqlite3.connect(f"file:{result}/result.sqlite?mode=ro", uri=True)) as database:
            return database.execute("SELECT count(*) FROM observations").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def outcome(result):
    """All of a result that doesn't depend on how fast it was made."""
    found = {name: (result / name).read_bytes() for name in ("register.csv", "centrelines.json")}
    with closing(sqlite3.connect(f"file:{result}/result.sqlite?mode=ro", uri=True)) as database:
        for table in ("observations", "glimpses", "landmarks"):
            found[table] = database.execute(f"SELECT * FROM {table} ORDER BY trigger, camera").fetchall()
    return found | summary(result) | {"frames_per_s": None}
