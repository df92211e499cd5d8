import ast
import re
from pathlib import Path

import pytest

import relmine

ROOT = Path(__file__).parent.parent
ARCHITECTURE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
LAYERS = re.findall(r"(?m)^  (\w+)/ ", ARCHITECTURE)


def find_imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield from re.findall(r"^relmine\.(\w+)", prefix + alias.name)


def test_architecture_page_lists_every_package():
    assert {path.parent.name for path in ROOT.glob("relmine/*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_package_imports_only_from_earlier_layers(layer):
    allowed = set(LAYERS[: LAYERS.index(layer) + 1])
    for path in (ROOT / "relmine" / layer).rglob("*.py"):
        assert set(find_imported_packages(path)) <= allowed, path


def test_test_directories_mirror_the_packages():
    assert {path.relative_to(ROOT).parts[1] for path in ROOT.glob("tests/*/**/test_*.py")} == set(
        LAYERS
    )


def test_architecture_page_names_only_existing_files():
    paths = re.findall(r"`(\w+/[\w/]+\.(?:py|html))`", ARCHITECTURE)
    assert len(paths) > 30
    assert [p for p in paths if not ((ROOT / "relmine" / p).exists() or (ROOT / p).exists())] == []


def test_every_public_name_exists():
    assert all(getattr(relmine, name) for name in relmine.__all__)
