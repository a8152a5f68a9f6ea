import ast
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
ONLY_DATA = {"textblob", "tzdata"}  # Their files are read, and their code is never imported.
MAY_IMPORT = {
    "data": set(),
    "graph": set(),
    "memory": {"graph", "data"},
    "consolidation": {"memory", "graph", "data"},
    "api": {"consolidation", "memory", "graph", "data"},
}
WAKING = """
import sys
import nightfold.api.cli, nightfold.api.mcp_server, nightfold.api.rest
with nightfold.api.Nightfold(sys.argv[1]) as vault:
    vault.write("Kiln", "It fires [[clay]].")
    assert vault.search("pottery oven").hits
print(sorted({"faiss", "onnxruntime", "sentence_transformers", "torch", "transformers"} & set(sys.modules)))
"""


def imports_in(path, tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ["nightfold", *path.parts][: -node.level] if node.level else []
            yield from (".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names)


def upward(path, source):
    """Imports anywhere in the source, and module names in strings, as `import_module` and child processes take."""
    tree, layer = ast.parse(source), path.parts[0]
    strings = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    named = (re.match(r"nightfold\.(\w+)", name) for name in [*imports_in(path, tree), *strings])
    return {found[1] for found in named if found} & (MAY_IMPORT.keys() - {layer, *MAY_IMPORT[layer]})


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_down_the_layers(layer):
    found = {file: upward(file.relative_to(ROOT), file.read_bytes()) for file in (ROOT / layer).rglob("*.py")}
    assert found
    assert {file: layers for file, layers in found.items() if layers} == {}


@pytest.mark.parametrize(
    "source",
    [
        "import nightfold.api.cli",
        "from nightfold import api",
        "from ...api import cli",
        "from ... import api",
        "def later():\n    from nightfold.api import cli",
        "if TYPE_CHECKING:\n    from nightfold.api import Nightfold",
        "import_module(f'nightfold.api.{door}')",
    ],
)
def test_every_way_of_importing_upward_is_seen(source):
    assert upward(Path("memory/index/sync.py"), source) == {"api"}
    assert upward(Path("api/web/site.py"), source) == set()


def test_a_waking_process_searches_by_meaning_without_torch(tmp_path):
    done = subprocess.run([sys.executable, "-c", WAKING, tmp_path], capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout.strip() == "['faiss', 'onnxruntime']", done.stderr


def test_every_package_folder_is_installed():
    listed = PROJECT["tool"]["setuptools"]["packages"]
    folders = {file.parent.relative_to(ROOT) for layer in MAY_IMPORT for file in (ROOT / layer).rglob("*.py")}
    assert {".".join(["nightfold", *folder.parts]) for folder in folders} == set(listed)


def names_of(requirements):
    return {re.sub(r"[_.]", "-", re.match(r"[\w.-]+", line)[0]).lower() for line in requirements}


def test_what_is_declared_is_what_is_imported():
    extras = PROJECT["project"]["optional-dependencies"]
    for_users = [line for extra in extras.keys() - {"test", "lint", "benchmarks"} for line in extras[extra]]
    trees = {
        f.relative_to(ROOT): ast.parse(f.read_bytes()) for layer in MAY_IMPORT for f in (ROOT / layer).rglob("*.py")
    }
    modules = {name.split(".")[0] for path, tree in trees.items() for name in imports_in(path, tree)}
    owners = metadata.packages_distributions()
    imported = names_of(owners.get(name, [name])[0] for name in modules - sys.stdlib_module_names - {"nightfold"})
    assert imported | ONLY_DATA == names_of(PROJECT["project"]["dependencies"] + for_users)


def test_every_declared_package_is_pinned():
    project = PROJECT["project"]
    declared = names_of(sum(project["optional-dependencies"].values(), project["dependencies"]))
    pins = (line for line in (ROOT / "constraints.txt").read_text("utf-8").splitlines() if not line.startswith("#"))
    assert declared - names_of(pins) == {"nightfold"}
