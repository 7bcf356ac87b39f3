"""Learn, sample, score and compare probabilistic deterministic automata."""

from importlib import import_module as _import_module

from ._native import VERSION as __version__  # noqa: F401

# The public names are declared once, in __init__.pyi, where editors and type checkers find them.
# Each is imported from its module on first use, so that starting up is quick.
with open(f"{__path__[0]}/__init__.pyi", "rb") as _stub:  # noqa: PTH123 (pathlib is slow to import)
    _IMPORTS = [line.decode().split() for line in _stub if line.startswith(b"from .")]
_HOMES = {name: module[1:] for _, module, _, name, *_ in _IMPORTS if module != "."}

__all__ = sorted([*_HOMES, "pac"])


def __getattr__(name: str) -> object:
    if name in ("dask", "pac", "sklearn"):
        return _import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(_import_module(f".{_HOMES[name]}", __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
