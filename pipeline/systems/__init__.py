"""Every kind of system, and the plans that know them.

To add a kind, derive from `System` in a new file here, and list it in KINDS. Every stage imports
this table, so a kind imports its decoder, and torch with it, only when that is asked for.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from simmt.pipeline.plan import Plan
from simmt.pipeline.plan.checks import check
from simmt.pipeline.plan.parsing import PARAMS_FILE, read_params
from simmt.pipeline.systems.chain import Chain
from simmt.pipeline.systems.ensemble import Ensemble
from simmt.pipeline.systems.files import Files
from simmt.pipeline.systems.hub import Hub
from simmt.pipeline.systems.network import Network
from simmt.pipeline.systems.phrase_based import PhraseBased
from simmt.pipeline.systems.reranker import Reranker
from simmt.pipeline.systems.retrieval import Retrieval
from simmt.pipeline.systems.yardsticks import Yardstick

# A kind may be built of those before it. They are evaluated in this order.
KINDS = (Files, Network, Ensemble, Hub, PhraseBased, Chain, Retrieval, Reranker, Yardstick)


def draft_plan(root: Path, values: Mapping[str, Any] | None = None) -> Plan:
    """The plan of the workspace at `root`, whatever its mistakes. `values` replace its file."""
    return Plan(read_params(root / PARAMS_FILE) if values is None else values, root, KINDS)


def read_plan(root: Path, values: Mapping[str, Any] | None = None) -> Plan:
    """A plan whose keys are all known and of the right type. This runs no plugin."""
    (plan := draft_plan(root, values)).mistakes.raise_all()
    return plan


def checked_plan(root: Path, values: Mapping[str, Any] | None = None) -> Plan:
    """A plan whose parts also fit each other."""
    return check(draft_plan(root, values), has_pipeline=values is None)
