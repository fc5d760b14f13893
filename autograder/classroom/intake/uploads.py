"""Loads the files of one submission that matter to its grade."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from autograder.classroom import limits
from autograder.classroom.intake.files import Entry, open_zip, zip_entries
from autograder.classroom.limits import MB, Ungradable

# Browsers and mail programs add these to a notebook's name, or drop its ending.
_DISGUISES = (".json", ".txt", "")


@dataclass
class Upload:
    notebooks: list[tuple[str, bytes]] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)  # .py files, which an answer may import
    unreadable: list[tuple[str, str]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    timestamp: str = ""
    refusal: str = ""

    def fingerprint(self) -> str:
        notebooks = [(name, hashlib.sha256(content).hexdigest()) for name, content in self.notebooks]
        return hashlib.sha256(
            repr(replace(self, notebooks=[])).encode() + repr(notebooks).encode()
        ).hexdigest()


def load_upload(entries: list[Entry]) -> Upload:
    upload, loaded = Upload(), 0
    for entry in _with_zips_opened(sorted(entries, key=lambda entry: entry.parts), upload):
        upload.names.append(entry.name)
        is_notebook = ".ipynb" in entry.parts[-1].lower() and entry.suffix in (".ipynb", *_DISGUISES)
        is_notebook |= entry.open is None  # a folder that could not be listed may hold one
        if not is_notebook and entry.suffix not in (".py", *_DISGUISES):
            continue
        try:
            content = entry.read()
        except Ungradable as error:
            if is_notebook:
                upload.unreadable.append((entry.name, str(error)))
            continue
        loaded += len(content)
        if loaded > limits.STUDENT_BYTES:
            return Upload(refusal=f"the files are over the limit of {limits.STUDENT_BYTES // MB} MB in all")
        if entry.parts[-1] == "timestamp.txt":
            upload.timestamp = content[:100].decode("utf-8-sig", "replace").strip()
        elif entry.suffix == ".py":
            if len(content) + sum(map(len, upload.modules.values())) <= limits.CODE_CHARACTERS:
                upload.modules[entry.parts[-1]] = content.decode("utf-8-sig", "replace")
        elif is_notebook or (b'"cells"' in content and b'"nbformat"' in content):
            upload.notebooks.append((entry.name, content))
    if len(upload.notebooks) > limits.STUDENT_NOTEBOOKS:
        return Upload(refusal=f"there are more notebooks than the limit of {limits.STUDENT_NOTEBOOKS}")
    return upload


def _with_zips_opened(entries: list[Entry], upload: Upload) -> Iterator[Entry]:
    """One level only: a zip in a student's zip stays shut."""
    for entry in entries:
        if entry.suffix != ".zip":
            yield entry
            continue
        try:
            members = zip_entries(open_zip(io.BytesIO(entry.read())))
        except Ungradable as error:
            upload.unreadable.append((entry.name, str(error)))
            continue
        yield from (replace(member, parts=entry.parts + member.parts) for member in members if member.open)
