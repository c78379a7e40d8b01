import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from typing import Any


def defer_package(name: str) -> None:
    """Put off a package's `__init__` until one of its own names is used.

    Unlike with importlib's LazyLoader, importing one of its modules does not count as a use.
    """
    parent_name, _, child = name.rpartition(".")
    parent = sys.modules.get(parent_name)
    spec = PathFinder.find_spec(name, parent.__path__ if parent else None)
    if name in sys.modules or not spec or not (loader := spec.loader):
        return
    package = sys.modules[name] = module_from_spec(spec)

    def load(attribute: str) -> Any:
        if attribute.startswith("_") and attribute not in ("__all__", "__version__"):
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = load
    if parent:
        setattr(parent, child, package)
