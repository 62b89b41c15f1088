"""Declare what a change to simmt's code does to the results that users already have.

    ./run python tools/revisions.py                 lists the code that has changed
    ./run python tools/revisions.py --same          no result changes
    ./run python tools/revisions.py --new weights   the weights change, and nothing else does

A new revision makes every user compute that result again, so it is for corrected results. Faster or
tidier code that gives the same results, up to rounding, is --same. A new revision of a computation
is also a new revision of the parts that run it.
"""

import argparse
import re

from simmt.common.atomic import write_text
from simmt.pipeline.runtime.code import REVISIONS_FILE, Code, code_units

KINDS = ("computations", "parts")


def declarable() -> dict[str, Code]:
    units = {name: code for kind in KINDS for name, code in code_units(kind).items()}
    return {name: code for name, code in units.items() if code.revision is not None}


def undeclared() -> list[str]:
    return [name for name, code in declarable().items() if code.current_digest() != code.digest]


def parts_that_run(name: str) -> set[str]:
    """There are none if `name` is itself a part."""
    if not (code := code_units("computations").get(name)):
        return set()
    own = {root for root in code.roots if not root.startswith(code.left_out)}
    return {part.name for part in code_units("parts").values() if own & set(part.sources)}


def declare(corrected: list[str]) -> None:
    units, text = declarable(), REVISIONS_FILE.read_text()
    renewed = {*corrected, *(part for name in corrected for part in parts_that_run(name))}
    for name, code in units.items():
        lines = (
            f"revision: {code.revision + (name in renewed)}\n    digest: '{code.current_digest()}'"
        )
        dropped = r"(?:\n    released_keys: .*)?" if name in renewed else ""
        entry = rf"(\n  {name}:(?s:.*?))revision: \d+\n    digest: .*{dropped}"
        text = re.sub(entry, rf"\g<1>{lines}", text, count=1)
        if name in renewed:
            print(f"{name} is now at revision {code.revision + 1}.")
    write_text(REVISIONS_FILE, text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--same", action="store_true", help="No result changes.")
    choice.add_argument("--new", nargs="+", choices=list(declarable()), help="These are corrected.")
    asked = parser.parse_args()
    if asked.same or asked.new:
        declare(asked.new or [])
    else:
        print(f"Changed and not yet declared: {', '.join(undeclared()) or 'nothing'}.")
