"""Edits notebooks the way that students and their editors do."""

import copy
import json
from pathlib import Path


class Notebook:
    """Each method returns a changed copy."""

    def __init__(self, document):
        self.document = document
        for cell in self.cells:
            cell["source"] = "".join(cell["source"])

    @classmethod
    def read(cls, path):
        return cls(json.loads(Path(path).read_bytes()))

    @property
    def cells(self):
        return self.document["cells"]

    def __bytes__(self):
        return json.dumps(self.document, indent=1, ensure_ascii=False).encode()

    def source(self, cell_id):
        return self.cells[self._at(cell_id)]["source"]

    def set(self, cell_id, source=None, **fields):
        fields |= {} if source is None else {"source": source}
        return self._with([cell | fields if cell.get("id") == cell_id else cell for cell in self.cells])

    def add(self, source, *, before=None, after=None):
        at = self._at(before) if before else self._at(after) + 1 if after else len(self.cells)
        return self._with([*self.cells[:at], code_cell(f"new-{len(self.cells)}", source), *self.cells[at:]])

    def duplicate(self, cell_id, source=None, *, after=None):
        twin = self.cells[self._at(cell_id)] | {"id": f"copy-{len(self.cells)}"}
        twin |= {} if source is None else {"source": source}
        at = self._at(after or cell_id) + 1
        return self._with([*self.cells[:at], twin, *self.cells[at:]])

    def without(self, *prefixes):
        return self._with([cell for cell in self.cells if not cell["id"].startswith(prefixes)])

    def tagged(self, prefixes, tag):
        marked = self._with(self.cells)
        for cell in marked.cells:
            if cell["id"].startswith(prefixes):
                cell["metadata"]["tags"] = [tag]
        return marked

    def stripped(self):
        """No metadata and no ids."""
        cells = [{key: cell[key] for key in cell.keys() - {"id"}} | {"metadata": {}} for cell in self.cells]
        return Notebook(self._with(cells).document | {"metadata": {}, "nbformat_minor": 4})

    def from_colab(self):
        resaved = self.stripped()
        for number, cell in enumerate(resaved.cells):
            cell["metadata"] = {"id": f"Xk{number:010}"}
        resaved.document |= {"metadata": {"colab": {"provenance": []}}, "nbformat_minor": 0}
        return resaved

    def from_vs_code(self):
        resaved = self._with(self.cells)
        for number, cell in enumerate(resaved.cells):
            cell["id"] = f"{number:08x}"
            cell["metadata"]["vscode"] = {"languageId": "python"}
        resaved.document["metadata"]["kernelspec"] = {"name": ".venv", "display_name": ".venv (3.12.1)"}
        return resaved

    def _at(self, cell_id):
        return [cell.get("id") for cell in self.cells].index(cell_id)

    def _with(self, cells):
        return Notebook(copy.deepcopy(self.document | {"cells": cells}))


def code_cell(cell_id, source, **nbgrader):
    roles = {"grade": False, "solution": False, "locked": False, "task": False}
    metadata = (
        {"nbgrader": {"grade_id": cell_id, "schema_version": 3, **roles, **nbgrader}} if nbgrader else {}
    )
    cell = {"id": cell_id, "cell_type": "code", "metadata": metadata, "source": source}
    return cell | {"execution_count": None, "outputs": []}
