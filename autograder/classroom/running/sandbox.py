"""The bubblewrap command line: no network, a read-only Python, and one small scratch folder."""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from autograder.classroom import limits
from autograder.classroom.lesson import PACKAGE

SCRATCH = "/scratch"
WRITABLE = (SCRATCH, "/dev/shm")
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")  # on in Ubuntu 24.04
_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu"),
    *("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/localtime"),
)


@cache
def why_unavailable() -> str:
    """Empty where the sandbox works."""
    if sys.platform != "linux":
        return "bubblewrap runs only on Linux"
    if not shutil.which("bwrap"):
        return "bubblewrap (bwrap) is not installed"
    trial = subprocess.run([*command(()), sys.executable, "-Sc", ""], capture_output=True, text=True)
    if not trial.returncode:
        return ""
    why = f"bubblewrap does not work here ({trial.stderr.strip()})"
    if _APPARMOR_SWITCH.exists() and _APPARMOR_SWITCH.read_text().strip() == "1":
        why += f", since AppArmor stops it: `sudo sysctl -w kernel.{_APPARMOR_SWITCH.name}=0` allows it"
    return why


def command(private: Iterable[str]) -> list[str]:
    """To put in front of a program's own arguments."""
    words = [str(shutil.which("bwrap")), "--unshare-all", "--cap-drop", "ALL", "--new-session", "--as-pid-1"]
    words += ["--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    shown = _readable_paths()
    # A course or its grades may lie inside a folder that Python needs, such as /usr/src.
    hidden = {
        root / path.relative_to(root.resolve())
        for path in map(Path, private)
        for root in shown
        if path.exists() and root.resolve() in path.parents
    }
    for path in sorted(shown | hidden):
        if path in shown:
            words += ["--ro-bind", str(path), str(path)]
        else:
            words += ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
    for folder in WRITABLE:
        words += [*_size_option(), "--tmpfs", folder]
    if not any(path.is_relative_to("/tmp") for path in shown):
        words += ["--symlink", SCRATCH, "/tmp"]
    for path in (*(path for path in hidden if path.is_dir()), Path("/dev"), Path("/")):
        words += ["--remount-ro", str(path)]
    return [*words, "--chdir", SCRATCH]


def library_folders() -> list[Path]:
    return [Path(entry) for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]


def _readable_paths() -> set[Path]:
    """The package and the learner's notebooks, but not the checkout around them."""
    python = {Path(sys.prefix), Path(sys.base_prefix), *library_folders()}
    python |= {path.resolve() for path in python}
    link = Path(sys.executable)
    while link.is_symlink():  # each hop to the interpreter must exist inside too
        link = link.parent / link.readlink()
        if not any(link.is_relative_to(folder) for folder in [*python, *map(Path, _SYSTEM)]):
            python.add(link)
    paths = {*map(Path, _SYSTEM), *python, PACKAGE, PACKAGE.parent / "notebooks"}
    return {path for path in paths if path.exists()}


@cache
def _size_option() -> list[str]:
    usage = subprocess.run(["bwrap", "--help"], capture_output=True, text=True).stdout
    return ["--size", str(limits.SCRATCH_BYTES)] if "--size" in usage else []
