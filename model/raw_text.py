"""Warning of raw text where a model expects Moses tokens, from which it would make nonsense."""

import re
import warnings
from collections.abc import Iterable, Sequence

from simmt.model.vocabulary import UNK, Vocabulary

ATTACHED_PUNCTUATION = re.compile(r"""['"]|\w[,!?]$""")
ATTACHED_STOP = re.compile(r"\w\.$")  # inside a sentence, this may be an abbreviation


def warn_if_raw(
    sentences: Iterable[Sequence[str]], vocabulary: Vocabulary, ended: bool = True
) -> None:
    for words in sentences:
        odd = [word for word in words if word != word.lower() or ATTACHED_PUNCTUATION.search(word)]
        odd += [word for word in words[-1:] if ended and ATTACHED_STOP.search(word)]
        # A word that the model was taught whole is a token, however it looks.
        if any(len(ids) > 1 or ids == [UNK] for ids in map(vocabulary.spell, odd)):
            # The words are always the same, so that Python shows them once and not for each line.
            warnings.warn(
                "This looks like raw text, with capitals or with punctuation joined to a word, but "
                'the model reads lower-cased Moses tokens, such as "two dogs play .". '
                "Pass the text through `simmt tokenize` first.",
                stacklevel=2,
            )
            return
