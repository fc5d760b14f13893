"""Reads the model-labelled scripts in scripts/. Each holds its own repaired twin.

# === name: kind        starts a script; the kind is "healthy" for a sound one
code  # !               is a place where the change could be made
code  # !-              is the same, and is left out of the twin (`# -`: only left out)
#+ code                 is only in the twin
"""

import re
from dataclasses import dataclass
from pathlib import Path

PRELUDE = (
    "import copy, math, torch\nimport numpy as np\nfrom torch import nn\nimport torch.nn.functional as F\n"
)


@dataclass(frozen=True)
class Script:
    name: str
    kind: str
    broken: str
    fixed: str
    culprits: frozenset


def read_scripts(pattern="*.py"):
    scripts = []
    for path in sorted((Path(__file__).parent / "scripts").glob(pattern)):
        for section in path.read_text().split("# === ")[1:]:
            header, _, body = section.partition("\n")
            name, kind = header.split(": ")
            lines = (PRELUDE + body).splitlines()
            culprits = frozenset(number for number, line in enumerate(lines, 1) if re.search("# !-?$", line))
            fixed = [line.replace("#+ ", "") for line in lines if not re.search("# !?-$", line)]
            scripts.append(Script(name, kind, "\n".join(lines), "\n".join(fixed), culprits))
    return scripts
