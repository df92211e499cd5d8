"""Turn a knowledge base and raw text into a relation extractor, with no labelling by hand."""

from importlib import import_module
from types import ModuleType
from typing import Any

import lazy_loader

# __init__.pyi lists the public names. Each is imported on first use, so that `import relmine`
# loads neither torch nor DuckDB.
_get_public_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("relmine")
    return _get_public_attribute(name)


class _CallableModule(ModuleType):
    """`relmine.kb` names both a package and a command, so calling the package runs the command."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _get_public_attribute("kb")(*args, **kwargs)


import_module("relmine.kb").__class__ = _CallableModule
