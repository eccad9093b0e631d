"""Makes Python import from guard's private checkout whatever it would import from the real working tree.

An editable install in an environment outside the repository names the real tree, in a `.pth` file or in an import
hook. Python runs this module after it has read those.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))
REAL, COPY = (os.readlink(os.path.join(HERE, name)) for name in ("real", "copy"))


def is_within(path: str, directory: str) -> bool:
    return (path + os.sep).startswith(directory + os.sep)


def moved(path: str) -> str:
    real = os.path.realpath(path)
    is_pythons_own = is_within(real, os.path.realpath(sys.prefix)) and not is_within(REAL, sys.prefix)
    if not os.path.isabs(path) or not is_within(real, REAL) or is_pythons_own or is_within(real, os.path.dirname(HERE)):
        return path
    return COPY + real[len(REAL) :]


class Finder:
    """Asks the other finders, and moves what they find."""

    @classmethod
    def find_spec(
        cls, name: str, path: list[str] | None = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        later = [finder for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or not spec.has_location or moved(spec.origin) == spec.origin:
            return spec
        if not os.path.exists(moved(spec.origin)):
            raise ModuleNotFoundError("No module named " + repr(name), name=name)
        return importlib.util.spec_from_file_location(name, moved(spec.origin))


sys.path[:] = [moved(entry) for entry in sys.path if os.path.abspath(entry) != HERE]
sys.meta_path.insert(0, Finder)

# This module hides any other of the same name, which must still run.
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
if hidden:
    hidden.loader.exec_module(importlib.util.module_from_spec(hidden))
