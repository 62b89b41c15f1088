"""Reading the Markdown tables of a report, and what only its page says of them."""

import re

DASH = "\N{EN DASH}"


def text(results, name):
    return (results / "tables" / f"{name}.md").read_text()


def remedy(results, name):
    figure = (results / "report.html").read_text().partition(f'id="{name}"')[2]
    found = re.findall('<p class="remedy">(.*?)</p>', figure.partition("</figure>")[0], re.S)
    return " ".join(found)


def row(results, name, *labels):
    start = f"| {' | '.join(labels)} | "
    (line,) = [line for line in text(results, name).splitlines() if line.startswith(start)]
    return line.removeprefix(start).removesuffix(" |").split(" | ")
