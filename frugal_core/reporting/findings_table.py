"""The groups of some findings as a table for reading, in points."""

import pandas as pd

from frugal_core.anchors.findings.groups import Findings
from frugal_core.common.formatting import UNDEFINED
from frugal_core.reporting.findings_sentences import by_words, in_points


def points_table(findings: Findings) -> pd.DataFrame:
    """With a column for each number, so that it can be sorted."""
    table, kind = findings.table(), "adjusted " if findings.plain else ""
    names = {"plain_effect": "plain effect, points"} if findings.plain else {}
    names |= {"effect": f"{kind}effect, points", "low": "low", "high": "high", "change": f"{kind}change, points"}
    points = (100 * table[[*names]]).rename(columns=names)
    counts = table[["name", "sentences", "traces", "problems"]]
    return counts.join(points).assign(rollouts_a_sentence=table["rollouts"].round().astype(int))


def group_table(findings: Findings) -> pd.DataFrame:
    """Each estimate has its interval in brackets."""
    table, plain = findings.table(), (findings.plain or findings).table()
    columns = {by_words(findings): table["name"], "sentences": table["sentences"], "problems": table["problems"]}
    columns["effect, points"] = _estimates(plain, "effect", "")
    if findings.plain:
        columns["adjusted effect"] = _estimates(table, "effect", "")
    columns["adjusted change" if findings.plain else "change, points"] = _estimates(table, "change", "change_")
    return pd.DataFrame(columns | {"rollouts a sentence": table["rollouts"].round().astype(int)})


def _estimates(table: pd.DataFrame, column: str, prefix: str) -> "pd.Series[str]":
    value, low, high = (table[name].map(in_points) for name in (column, f"{prefix}low", f"{prefix}high"))
    return value.where(low == UNDEFINED, value + " (" + low + " to " + high + ")")
