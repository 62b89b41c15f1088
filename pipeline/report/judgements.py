"""Finding and ranking the human judgements in `data/judgements/LANG/SPLIT.POLICY.csv`."""

import re
from dataclasses import dataclass
from pathlib import Path

from simmt.common.errors import InputError
from simmt.pipeline.assessment.export import judgements_path
from simmt.pipeline.assessment.judgement_files import rank_files
from simmt.pipeline.assessment.judgement_table import VERSION_COLUMN, read_rows
from simmt.pipeline.corpus.image_files import CLUTTER
from simmt.pipeline.metrics.direct_assessment.ranking import Ranking
from simmt.pipeline.plan import Plan, paths
from simmt.pipeline.plan.data import is_train


@dataclass(frozen=True)
class Judged:
    lang: str
    split: str
    policy: str
    ranking: Ranking


def judgement_files(root: Path) -> list[Path]:
    """Whatever lies where judgements belong, so that a misnamed file is not passed over."""
    folder = root / paths.JUDGEMENTS
    loose = (path for path in folder.glob("[!.]*") if not path.is_dir())
    found = sorted([*loose, *folder.glob("[!.]*/[!.]*")])
    return [path for path in found if not CLUTTER.fullmatch(path.name)]


def read_judged(plan: Plan, path: Path) -> Judged:
    lang, (split, _, policy) = path.parent.name, path.stem.partition(".")
    langs, splits = plan.params.langs, [name for name in plan.all_splits if not is_train(name)]
    policies = [*plan.params.evaluate.policies, *plan.params.evaluate.own_policies]
    is_policy = policy in policies or re.fullmatch(r"full|wait-[1-9]\d*", policy)
    is_in_place = path.is_file() and path == plan.root / judgements_path(lang, split, policy)
    if not (is_in_place and lang in langs and split in splits and is_policy):
        raise InputError(
            f"Cannot tell what {path} judges. Move it away, or name it "
            f"{judgements_path('LANG', 'SPLIT', 'POLICY')}, with a language among "
            f"{', '.join(langs)}, a split among {', '.join(splits)} and a policy such as "
            f"{policies[0]}."
        )
    ranking = rank_files(path)
    # Only our own exports are sure to name languages as the workspace does.
    cells = next(read_rows(path)).cells
    if VERSION_COLUMN in cells and (judged := cells.get("target_lang") or lang) != lang:
        raise InputError(f"{path} judges translations into {judged}. Move it out of {lang}.")
    return Judged(lang, split, policy, ranking)
