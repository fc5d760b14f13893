import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
from autograder.showing.graphs.foreign import redraw
for _ in range(30):
    redraw('digraph { a -> b; b [label="x\\\\n ()"]; c [label="%s"]; d [label=" ()"] }' % sys.argv[1])
"""


@pytest.mark.parametrize("label", ["\n ()", r"\n ()"])
def test_an_empty_line_in_a_label_does_not_kill_the_kernel(label):
    # glibc then fills new memory with junk, which turns a rare crash into a certain one.
    environment = os.environ | {"MALLOC_PERTURB_": "85", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    assert subprocess.run([sys.executable, "-c", PROGRAM, label], env=environment).returncode == 0
