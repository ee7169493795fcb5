"""Names a piece of our code by its content, so that a cache cannot outlive what filled it."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

_ROOT = Path(__file__).parents[2]
_PACKAGE = __name__.partition(".")[0]


def fingerprint(*modules: ModuleType | str) -> str:
    """A hash of these modules and of all of ours that they import, at any depth.

    Comments and layout do not count. A module that is imported by a computed name must be given.
    """
    waiting = [module if isinstance(module, str) else module.__name__ for module in modules]
    code: dict[str, str] = {}
    while waiting:
        if (name := waiting.pop()) not in code:
            code[name], imported = _read(name)
            waiting += imported
    return hashlib.sha256(repr(sorted(code.items())).encode()).hexdigest()[:16]


@cache
def _read(name: str) -> tuple[str, list[str]]:
    file = _file(name)
    if file is None:
        raise ModuleNotFoundError(name)
    tree = ast.parse(file.read_bytes())
    return ast.unparse(tree), [found for found in _imports(tree) if _file(found)]


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _file(name: str) -> Path | None:
    if not name.startswith(f"{_PACKAGE}."):
        return None
    stem = _ROOT.joinpath(*name.split("."))
    return next(filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py")), None)
