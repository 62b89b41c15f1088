"""Rewrite the code deps of each stage in dvc.yaml from its imports.

./run python tools/stage_code.py
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCE = ROOT / "src"
# A stage's command, and the block of code deps that follows it.
STAGE = re.compile(r"(python -m (\S+).*?)((?:      - src/[^\n]*\n)+)", re.DOTALL)


def imports_of(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            if node.level or not node.module:
                raise ValueError(f"{path} has a relative import. Make it absolute.")
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def has_code(path: Path) -> bool:
    """More than a docstring and an empty `__all__`."""
    statements = (
        node for node in ast.parse(path.read_bytes()).body if not isinstance(node, ast.Expr)
    )
    return any(ast.unparse(node) != "__all__: list[str] = []" for node in statements)


def code_used_by(module: str) -> set[Path]:
    """The files that importing it may run, less those without code."""
    seen, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        path = SOURCE / name.replace(".", "/")
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if name.startswith("simmt") and path.exists() and path not in seen:
            seen.add(path)
            waiting += [name.rpartition(".")[0], *imports_of(path)]
    return set(filter(has_code, seen))


def deps_of(module: str) -> list[str]:
    """A folder stands for its files if all are used, which also covers its data files."""
    used = code_used_by(module)

    def widest(path: Path) -> Path:
        inside = path.parent.rglob("*.py")
        whole = path.parent != SOURCE / "simmt" and set(filter(has_code, inside)) <= used
        return widest(path.parent) if whole else path

    return sorted({widest(path).relative_to(ROOT).as_posix() for path in used})


def with_current_deps(pipeline: str) -> str:
    return STAGE.sub(
        lambda stage: stage[1] + "".join(f"      - {dep}\n" for dep in deps_of(stage[2])), pipeline
    )


if __name__ == "__main__":
    file = ROOT / "dvc.yaml"
    file.write_text(with_current_deps(file.read_text(encoding="utf-8")), encoding="utf-8")
