"""What became of each row of a study."""

import pandas as pd

from frugal_core.catalogue.shareable import shareable_study
from frugal_core.reporting.findings_table import with_conditions
from frugal_core.studies.saved import SavedStudy


def row_table(study: SavedStudy) -> pd.DataFrame:
    own = pd.DataFrame(
        {
            "id": row.id,
            "question": row.given.question,
            "status": row.status,
            "traces": len(row.runs),
            "screened": row.rate,
            "reason": row.reason,
            "model": row.spec.model.model,
        }
        for row in shareable_study(study).rows
    )
    conditions = pd.DataFrame([row.conditions for row in study.rows], index=own.index).fillna("")
    return with_conditions(own.astype({"screened": float}), conditions)
