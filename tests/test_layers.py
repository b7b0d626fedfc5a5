import ast
from pathlib import Path

import astray

PACKAGE = Path(astray.__file__).parent
LAYERS = [
    "data",
    "readers",
    "hypergraph",
    "spectral",
    "simulate",
    "detect",
    "store",
    "report",
    "workflows",
    "cli",
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{name.name}".split(".") for name in node.names)


def test_each_layer_imports_only_those_above_it():
    upward = [
        (path.name, ".".join(name))
        for place, layer in enumerate(LAYERS)
        for path in (PACKAGE / layer).rglob("*.py")
        for name in imports(path)
        if name[0] == "astray" and name[1] in LAYERS[place + 1 :]
    ]
    assert upward == []


def test_only_the_estimators_import_scikit_learn():
    users = [path for path in PACKAGE.rglob("*.py") if any(name[0] == "sklearn" for name in imports(path))]
    assert {path.parent.name for path in users} == {"estimators"}
