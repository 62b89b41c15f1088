"""Count how well a model copies the names, numbers and units of model-written English sentences.

Example: ./run python -m benchmarks.copying results/models/de/nmt-1
"""

import argparse
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from simmt.common.console import plain_errors
from simmt.model import TextTranslator, Translation
from simmt.model.placeholders import PLACEHOLDERS, STAND_INS

MARKED = re.compile("⟦(.*?)⟧")
NUMBER = re.compile(r"\d+(?:[.,:/\xa0]\d+)*")
TAG = re.compile(r"</?[A-Za-z][^<>]*>")
PAIRS = ("„“", "«»", "()", "[]")
POLICIES = ("wait-3", "wait-learnt-10", "full")


def marked_sentences(split: str) -> list[str]:
    lines = Path(__file__).with_name(f"copying_{split}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def unmarked(line: str) -> str:
    return MARKED.sub(lambda found: found[1].split("|")[0], line)


def spellings(number: str) -> set[str]:
    """Those with its value in a language with a decimal comma. Times and dates have only one."""
    swapped = {number.replace(".", "_").replace(",", mark).replace("_", ",") for mark in ".\xa0"}
    return swapped if re.fullmatch(r"[\d,]+(\.\d+)?", number) else {number}


def is_copied(marked: str, made: str) -> bool:
    """It is there exactly once, before the stop. An amount counts only in its last form."""
    forms = marked.split("|")
    if amount := re.fullmatch(rf"((?:US)?[$£¥€])? ?({NUMBER.pattern}) ?(.*)", forms[-1]):
        currency, number, unit = amount.groups()
        forms = [f"{each} {currency or unit}".strip() for each in spellings(number)]
    either = "|".join(re.escape(form).replace(r"\ ", " ?") for form in forms)
    # A name may be in the genitive.
    found = [*re.finditer(rf"(?<!\w)(?<!\d[.,:])(?:{either})s?(?!\w|[.,:]\d)", made, re.IGNORECASE)]
    return len(found) == 1 and not re.search(r"(?<!\b[A-Z]r)[.!?]\W* $", made[: found[0].start()])


def changed_numbers(source: str, made: str) -> int:
    """Those that are shown, and that the source does not have."""
    source, made = (TAG.sub(" ", text) for text in (source, made))
    allowed = {each for number in NUMBER.findall(source) for each in spellings(number)}
    return sum(number not in allowed for number in NUMBER.findall(made))


def is_balanced(source: str, made: str) -> bool:
    """It has the source's tags, and each tag, bracket and quotation mark is closed in order."""
    closers, waiting = {pair[0]: pair[1] for pair in PAIRS}, list[str]()
    for mark in re.findall(rf"{TAG.pattern}|[{re.escape(''.join(PAIRS))}]", made):
        if mark in closers.values() or mark.startswith("</"):
            if not waiting or waiting.pop() != mark:
                return False
        elif not mark.endswith("/>"):
            waiting.append(closers.get(mark) or f"</{mark[1:-1].split()[0]}>")
    return not waiting and sorted(TAG.findall(source)) == sorted(TAG.findall(made))


def figures(translator: TextTranslator, lines: Sequence[str], policy: str, show: bool) -> str:
    read, written = Counter[str](), Counter[str]()

    def decode(_: list[int], sources: list[list[str]]) -> list[Translation]:
        found = translator.tokenised.translate(sources, policy=policy)
        read.update(token for tokens in sources for token in tokens)
        written.update(token for each in found for token in each.words)
        return found

    sources = [*map(unmarked, lines)]
    made = [each.text for each in translator.translate_with(translator.read(sources), decode)]
    hits = [
        [is_copied(marked, text) for marked in MARKED.findall(line)]
        for line, text in zip(lines, made, strict=True)
    ]
    if show:
        for source, text, each in zip(sources, made, hits, strict=True):
            print(f"{source}\n{'  ' if all(each) else '! '}{text}")
    copied, count = sum(map(sum, hits)), sum(map(len, hits))
    is_pretrained = translator.tokenised.model.target_vocabulary.is_pretrained
    forms = {*map(str.lower, STAND_INS.values())} if is_pretrained else PLACEHOLDERS
    placed, given = sum(written[each] for each in forms), sum(read[each] for each in PLACEHOLDERS)
    return (
        f"{policy}: {copied} of {count} copied once ({copied / count:.1%}), "
        f"{sum(map(changed_numbers, lines, made))} numbers changed, "
        f"{len(lines) - sum(map(is_balanced, sources, made))} sentences unbalanced, "
        f"{placed} of {given} placeholders written by the model"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.copying",
        description=__doc__,
        formatter_class=argparse.RawTextHelpFormatter,
    )
    parser.add_argument("model", help="a text-only model from English into German or French")
    parser.add_argument("--policy", action="append", help=f"default: {', '.join(POLICIES)}")
    parser.add_argument("--split", choices=("val", "test"), default="test", help="tune on val")
    parser.add_argument("--show", action="store_true", help="print each translation")
    options = parser.parse_args()
    with plain_errors():
        translator, lines = TextTranslator.load(options.model), marked_sentences(options.split)
        for policy in options.policy or POLICIES:
            print(figures(translator, lines, policy, options.show))


if __name__ == "__main__":
    main()
