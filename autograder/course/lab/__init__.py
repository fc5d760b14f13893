"""A learner's JupyterLab.

This folder is laid out as one of Jupyter's own, and is put on its search paths for one server. So nothing is
written to the user's configuration, and what they choose in the Settings menu still wins.
"""

import os
from pathlib import Path


def lab_environment() -> dict[str, str]:
    here = str(Path(__file__).parent)
    paths = {
        name: os.pathsep.join(filter(None, [os.environ.get(name), here]))
        for name in ("JUPYTER_CONFIG_PATH", "JUPYTER_PATH")
    }
    return os.environ | paths
