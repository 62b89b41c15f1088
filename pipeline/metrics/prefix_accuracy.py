"""How often a translation starts as its reference does (the paper's section 4.2.2)."""

from collections.abc import Sequence

from simmt.common.errors import InputError
from simmt.pipeline.metrics.quality import rejoin_hyphens
from simmt.pipeline.metrics.quality.metric import check_parallel


def prefix_matches(hypotheses: Sequence[str], references: Sequence[str], words: int) -> list[bool]:
    """Whether each sentence's first `words` words all equal the reference's, in order.

    The paper divides its count of matches by the number of sentences, so a prefix counts whole
    or not at all. Words are tokens, with hyphens rejoined. A line with fewer words than asked
    for matches only an equal line.
    """
    check_parallel(hypotheses, references)
    if not references:
        raise InputError("There are no sentences to take prefix accuracy on. Give some.")
    if words < 1:
        raise InputError(f"A prefix cannot have {words} words. Ask for 1 or more.")
    return [
        rejoin_hyphens(hypothesis).split()[:words] == rejoin_hyphens(reference).split()[:words]
        for hypothesis, reference in zip(hypotheses, references, strict=True)
    ]
