import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from frugal_core import FrugalError
from frugal_core.rollouts.store import Store


def test_the_first_writer_wins():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: Store().add("series", n % 5, n % 5), range(20)))
    Store().add("series", 0, "late")
    assert Store().items("series") == {n: n for n in range(5)}


def test_a_newer_or_broken_store_is_refused_and_left_alone():
    path = Store().path
    sqlite3.connect(path).execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(FrugalError, match="newer Frugal"):
        Store()
    path.write_text("not a database, but somebody's file")
    with pytest.raises(FrugalError, match="not a database"):
        Store()
    assert path.read_text().endswith("somebody's file")
