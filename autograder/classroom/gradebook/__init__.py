"""Everything that touches nbgrader: its gradebook, its converter and the notebooks that Formgrader opens."""

import sys

# nbformat imports jsonschema, which spends seconds building this optional grammar for a format (IRIs)
# that no notebook schema has. That is most of nbgrader's import time.
if "jsonschema" not in sys.modules and "rfc3987_syntax" not in sys.modules:
    sys.modules["rfc3987_syntax"] = None  # type: ignore[assignment]
    try:
        import jsonschema  # noqa: F401
    finally:
        del sys.modules["rfc3987_syntax"]
