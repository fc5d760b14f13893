"""Runs a notebook in a real kernel."""

import os

import nbformat
from nbclient import NotebookClient


def executed(notebook, folder, python=None, **variables):
    """`variables` change the kernel's environment; None removes one. Errors stay in the outputs."""
    if not isinstance(notebook, nbformat.NotebookNode):
        notebook = nbformat.read(notebook, 4)
    environment = {name: str(value) for name, value in (os.environ | variables).items() if value is not None}
    client = NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": folder}})
    if python:
        client.km = client.create_kernel_manager()
        client.km.kernel_spec.argv[0] = str(python)
    return client.execute(env=environment, cleanup_kc=True)


def notebook_of(*sources):
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])


def text_of(cell):
    return "\n".join(
        output.get("text")
        or output.get("data", {}).get("text/plain")
        or "\n".join(output.get("traceback", ()))
        for output in cell.get("outputs", ())
    )


def trouble_in(notebook):
    """Errors, and anything on stderr, for which nbgrader would give zero."""
    return {
        cell.id: text_of(cell)
        for cell in notebook.cells
        if any(o.output_type == "error" or o.get("name") == "stderr" for o in cell.get("outputs", ()))
    }
