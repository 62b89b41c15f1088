"""Reading the Markdown tables of a report."""

DASH = "\N{EN DASH}"


def text(results, name):
    return (results / "tables" / f"{name}.md").read_text()


def row(results, name, *labels):
    start = f"| {' | '.join(labels)} | "
    (line,) = [line for line in text(results, name).splitlines() if line.startswith(start)]
    return line.removeprefix(start).removesuffix(" |").split(" | ")
