"""The table of claims, from made-up findings."""

import json
from pathlib import Path

from simmt.pipeline.evaluation.claims import CLAIMS, WAITS
from simmt.pipeline.plan import paths
from simmt.pipeline.report.claims import WORDING
from simmt.pipeline.stages import report
from tests.fake_results import GRID, SPLITS, FakeResults, pass_for_multi30k
from tests.pipeline.report.table_files import remedy, text
from tests.plans import run_main

# The two systems, their rows in the paper, the metric, and the effect with its interval and p.
FOUND = {
    "prefix-beats-wait-k": ("nmt eager1", "prefix wait-k", "meteor", (3, 2, 4, 0.0002)),
    "picture-helps-most-at-small-k": ("mmt nmt", "mmt nmt", "meteor", (0.5, -0.5, 1.5, 0.3)),
    "fine-tuning-beats-scratch": ("mmt-sup-ft mmt-sup", None, "meteor", (-2, -3, -1, 0.01)),
    "supervision-raises-grounding": ("mmt-sup mmt", None, "grounding", (9, 8, 10, 0.01)),
    "picture-raises-first-word": ("mmt nmt", None, "prefix1", (10, 5, 15, 0.01)),
}


def finding(claim, systems, rows, metric, effect):
    ours, theirs = (
        [
            [[name, GRID[name][0]], policy, row]
            for policy in WAITS
            if policy in CLAIMS[claim].policies
        ]
        for name, row in zip(systems.split(), (rows or systems).split(), strict=True)
    )
    sides = {"ours": ours, "theirs": theirs, "has_equal_steps": "scratch" not in claim}
    seeds = 1 if "scratch" in claim else 3
    scored = {"split": "test2016", "metric": metric, "sentences": 30, "seeds": seeds}
    return {"claim": claim, **sides, **scored, "effect": effect}


def test_verdicts_stand_beside_the_papers_effects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    limits = {"epochs": 100, "patience": 30, "steps": 1000, "minutes": None, "stop_on": "bleu"}
    training = {"nmt": {"params": limits}, "mmt-sup": {"regions": "gold"}}
    training["mmt-sup-ft"] = {"planned_steps": 1200}
    FakeResults(langs=["cs"], splits=SPLITS[:3], policies=WAITS, training=training).write()
    pass_for_multi30k(monkeypatch, ["cs"])
    file = paths.evaluation("cs") / "about.json"
    claims = [finding(claim, *rest) for claim, rest in FOUND.items()]
    file.write_text(json.dumps(json.loads(file.read_text()) | {"claims": claims}))
    run_main(report)
    results = Path("results")
    assert (results / "tables/claims.csv").read_text().splitlines() == [
        "claim,lang,effect,low,high,p,verdict",
        "prefix-beats-wait-k,cs,3.0000,2.0000,4.0000,0.0002,holds",
        "picture-helps-most-at-small-k,cs,0.5000,-0.5000,1.5000,0.3000,undecided",
        "fine-tuning-beats-scratch‡ (one seed),cs,-2.0000,-3.0000,-1.0000,0.0100,fails",
        "supervision-raises-grounding,cs,9.0000,8.0000,10.0000,0.0100,holds",
        "picture-raises-first-word,cs,10.0000,5.0000,15.0000,0.0100,fails",
    ]
    table = text(results, "claims")
    # By hand: (9.4 + 5.1 + 3.2) / 3, 21.9 - 22.4, (0.7 + 0 + 0.4) / 3, and 44.3 - 23.1.
    for cell in ("+3.00 [+5.9]", "+0.50 [-0.5]", "-2.00 [+0.4]", "+9.00 [+21.2]", "+10.00 [+25]"):
        assert f"| {cell} |" in table.replace("\\", "")
    assert "from scratch‡ | **fails** one seed |" in table and "| **holds** |" in table
    assert "1,200 for mmt-sup-ft‡" in table
    assert "a quarter fewer words" in table and "that change of regions" in table
    assert "at wait-1, less any gain at wait-3; mmt against nmt; 30 sentences of test2016." in table
    assert "With one seed" in table
    assert "The picture helps” needs" in remedy(results, "claims")
    assert "wait-k" not in remedy(results, "claims") and WORDING.keys() == CLAIMS.keys()


def test_an_earlier_releases_scores_make_a_report_without_claims(grid):
    assert "An earlier release" in remedy(grid, "claims")
    assert not [*grid.glob("tables/claims.*")]
