"""Compiles the stand-in device for the PyTorch at hand."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import torch

FOLDER = Path(__file__).parent
SOURCE = FOLDER / "device.cpp"


class Unsuited(Exception):
    pass


def environment_with_stand_in(cache):
    """The variables under which a new Python sees the device."""
    library = _built(cache)
    search = os.pathsep.join(filter(None, [str(FOLDER), os.environ.get("PYTHONPATH")]))
    return os.environ | {"STAND_IN_LIBRARY": str(library), "PYTHONPATH": search}


def _built(cache):
    if torch.backends.cuda.is_built():
        raise Unsuited(f"the stand-in device needs a CPU build of PyTorch, and this is {torch.__version__}")
    if not (compiler := shutil.which("g++")):
        raise Unsuited("the stand-in device needs g++")
    root = Path(torch.__file__).parent
    digest = hashlib.sha256(SOURCE.read_bytes() + f"{root} {torch.__version__}".encode()).hexdigest()
    library = cache / f"stand-in-{digest[:12]}.so"
    if not library.exists():
        draft = library.with_suffix(f".{os.getpid()}")
        flags = ["-std=c++20", "-O0", "-w", "-shared", "-fPIC", f"-I{root / 'include'}"]
        linking = [f"-L{root / 'lib'}", f"-Wl,-rpath,{root / 'lib'}", "-lc10", "-ltorch_cpu"]
        done = subprocess.run(
            [compiler, *flags, SOURCE, "-o", draft, *linking], capture_output=True, text=True
        )
        if done.returncode:
            raise Unsuited(
                f"the stand-in device does not build for {torch.__version__}:\n{done.stderr[:2000]}"
            )
        draft.replace(library)
    return library
