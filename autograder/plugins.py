"""Finds what the modules of a `by_lesson` folder define."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import TypeVar

Base = TypeVar("Base")


def modules_of(package: ModuleType) -> list[ModuleType]:
    return [import_module(m.name) for m in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")]


def classes_by_id(package: ModuleType, base: type[Base]) -> dict[str, type[Base]]:
    return {
        vars(member)["id"]: member
        for module in modules_of(package)
        for member in vars(module).values()
        if isinstance(member, type) and issubclass(member, base) and "id" in vars(member)
    }
