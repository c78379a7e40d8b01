import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any


def defer_package(name: str) -> None:
    """Put off a subpackage's `__init__` until one of its names is used.

    Unlike with importlib's LazyLoader, importing one of its modules does not count as a use.
    """
    parent = find_spec(name.rpartition(".")[0])
    spec = parent and PathFinder.find_spec(name, parent.submodule_search_locations)
    if name in sys.modules or not spec or not (loader := spec.loader):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
