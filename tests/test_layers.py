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


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = ["nightfold", *file.relative_to(ROOT).parts][: -node.level] if node.level else []
            yield from (".".join(filter(None, [*package, node.module, alias.name])) for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_down_the_layers(layer):
    wrong = [
        f"{file.relative_to(ROOT)} imports {name}"
        for file in (ROOT / layer).rglob("*.py")
        for name in imports_of(file)
        if name.startswith("nightfold.") and name.split(".")[1] not in {layer, *MAY_IMPORT[layer]}
    ]
    assert wrong == []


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
    modules = {
        name.split(".")[0] for layer in MAY_IMPORT for f in (ROOT / layer).rglob("*.py") for name in imports_of(f)
    }
    owners = metadata.packages_distributions()
    imported = names_of(owners.get(name, [name])[0] for name in modules - sys.stdlib_module_names - {"nightfold"})
    assert imported | ONLY_DATA == names_of(PROJECT["project"]["dependencies"] + for_users)


def test_every_declared_package_is_pinned():
    project = PROJECT["project"]
    declared = names_of(sum(project["optional-dependencies"].values(), project["dependencies"]))
    pins = (line for line in (ROOT / "constraints.txt").read_text("utf-8").splitlines() if not line.startswith("#"))
    assert declared - names_of(pins) == {"nightfold"}
