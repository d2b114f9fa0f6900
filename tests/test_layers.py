"""The folders show the design: imports point one way, and private means private."""

import ast
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import skcrowd

ROOT = Path(skcrowd.__file__).parent
LAYERS = [
    *["exceptions", "_utils", "_stats", "_votes", "_em", "aggregation", "_gp"],
    *["_rows", "_classifier", "bounds", "audit", "metrics", "diagnostics", "ranking"],
    *["datasets", "io", "distributed", "plot", "_report", "_kinds", "job", "_cli"],
]
# The lazy top level, and the modules in which the first format's pickles look.
ENTRANCES = [
    *["__init__", "__main__"],
    *["_calibrated", "_dawid_skene", "_fixed_rules", "_majority_vote"],
]


def walk(layer):
    for path in [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]:
        package = ".".join(path.relative_to(ROOT.parent).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield package, node


def imports(layer):
    """Yield the dotted parts of everything that a layer imports."""
    for package, node in walk(layer):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_every_module_has_its_layer():
    found = {path.relative_to(ROOT).parts[0] for path in ROOT.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == {*LAYERS, *ENTRANCES}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_before_it(layer):
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], "__version__"}
    for parts in imports(layer):
        if parts[0] == "skcrowd" and len(parts) > 1:
            assert parts[1] in allowed, parts
        assert parts[0] not in ("dask", "distributed") or layer == "distributed", parts
        assert parts[0] == "skcrowd" or not any(map(is_private, parts))


@pytest.mark.parametrize("layer", [name for name in LAYERS if not is_private(name)])
def test_a_public_package_exports_only_its_public_names(layer):
    init = ROOT / layer / "__init__.py"
    nodes = ast.parse(init.read_text("utf-8")).body if init.exists() else []
    imported = {
        alias.asname or alias.name
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert imported <= set(import_module(f"skcrowd.{layer}").__all__)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_touches_only_its_own_private_members(layer):
    defined, touched = {"_replace", "_asdict", "_meta"}, set()  # tuples' and Dask's
    for _, node in walk(layer):
        if isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            defined.add(node.id)
        elif isinstance(node, ast.Attribute) and is_private(node.attr):
            is_own = ast.unparse(node.value) in ("self", "cls", "super()")
            (defined if is_own else touched).add(node.attr)
    assert touched <= defined


def test_modules_import_each_other_in_no_circle():
    paths = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path
        for path in ROOT.rglob("*.py")
    }
    names = {name.removesuffix(".__init__") for name in paths}
    graph = {}
    for name, path in paths.items():
        own, imported = name.removesuffix(".__init__"), set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                relative = "." * node.level + (node.module or "")
                module = resolve_name(relative, name.rpartition(".")[0])
                each = (f"{module}.{alias.name}" for alias in node.names)
                imported |= {sub if sub in names else module for sub in each}
        graph[own] = imported - {"skcrowd"}  # which loads nothing until it is asked
    TopologicalSorter(graph).prepare()  # raises CycleError
