"""What each field of a model or dataclass is for, from the docstring below it.

pydantic can read these itself, but then does so at every import. Only generated files and OpenAPI need them.
"""

import ast
import inspect
from functools import cache
from itertools import pairwise


@cache
def descriptions(model: type) -> dict[str, str]:
    """By the fields' Python names, inherited fields included."""
    found: dict[str, str] = {}
    for parent in model.__bases__:
        found |= descriptions(parent) if parent.__module__.startswith(("dagwright.", "tools.")) else {}
    if "[" in model.__name__:  # pydantic has made it of a generic model, and it has no source.
        return found
    for node in ast.walk(ast.parse(inspect.getsource(model))):
        for pair in pairwise(node.body) if isinstance(node, ast.ClassDef) else ():
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    found[name] = " ".join(text.split())
    return found
