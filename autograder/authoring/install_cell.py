# @title Install the course, as on Colab. This does nothing where it is installed already.
COURSE_URL = ""  # an instructor can set this when handing the lessons out


def install_course(url: str) -> None:
    import importlib.util
    import shutil
    import site
    import subprocess
    import sys
    import tempfile
    import zipfile
    from pathlib import Path

    def is_the_course(path: Path) -> bool:
        if path.suffix == ".whl":
            return path.name.startswith("backward_twice-")
        return zipfile.is_zipfile(path) and zipfile.Path(path, "backward-twice/pyproject.toml").exists()

    found = importlib.util.find_spec("autograder")
    if found and found.origin:
        return
    uploads = [path for path in (*Path().glob("*.whl"), *Path().glob("*.zip")) if is_the_course(path)]
    if not uploads and not url:
        raise RuntimeError(
            "Backward Twice is not installed. Upload the hand-out (.zip) or the wheel (.whl) to "
            f"{Path.cwd()} (on Colab, with the Files pane on the left), then run this cell again."
        )
    with tempfile.TemporaryDirectory() as folder:
        if uploads:
            newest = max(uploads, key=lambda path: path.stat().st_mtime)
            name = newest.stem.partition(" (")[0] + newest.suffix  # pip refuses a second download's name
            url = str(shutil.copy(newest, Path(folder, name)))
        print("Installing Backward Twice from", newest.name if uploads else url)
        pip = subprocess.run([sys.executable, "-m", "pip", "install", url], capture_output=True, text=True)
    if pip.returncode:
        raise RuntimeError(f"pip could not install it:\n{pip.stderr[-2000:]}")
    site.main()  # so that this kernel finds it with no restart
    importlib.invalidate_caches()
    print("Installed. Go on with the next cell.")


install_course(COURSE_URL)
