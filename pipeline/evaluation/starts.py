"""The training curves of the starts that are not scored themselves."""

import pandas as pd

from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import NONE

# It follows a start's name in `curves.csv`, since a system may have the same name.
OF_START = " (start)"


def start_curves(plan: Plan, lang: str) -> list[pd.DataFrame]:
    """A start that was trained elsewhere has none."""
    starts = filter(None, (run.start for run in plan.scored_runs(lang)))
    curves = []
    for file, start in {each.folder / paths.CURVE_FILE: each for each in starts}.items():
        if not start.system.is_scored and file.exists():
            curve, name = pd.read_csv(file), start.system.name + OF_START
            curve = curve.assign(system=name, features=NONE, lang=lang, seed=start.seed)
            curves.append(curve)
    return curves
