"""How `params.yaml` asks for the scores of a translator from the hub."""

from simmt.pipeline.plan.data import PolicyName
from simmt.pipeline.plan.hub import HubName
from simmt.pipeline.plan.parsing import Name, Params


class HubParams(Params):
    """A pretrained translator to score."""

    hub: HubName
    langs: list[Name] | None = None  # its only target languages
    # By default `full` and each wait-k of `evaluate.policies`.
    policies: list[PolicyName] | None = None
