#!/usr/bin/env bash
# Gradescope runs this once, as root, while it builds the image.
set -euo pipefail
cd "$(dirname "$0")"

python=""
for candidate in python3 python3.13 python3.12 python3.11; do
  if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    python=$candidate
    break
  fi
done
if [ -z "$python" ]; then
  # On the default image, Ubuntu 22.04, this is 3.11.0rc1. The package makes up for what that lacks.
  export DEBIAN_FRONTEND=noninteractive
  apt-get update
  python=python3.11
  apt-get install -y python3.11-venv || { python=python3; apt-get install -y python3-venv; }
fi

"$python" -m venv venv
# The CPU build is a tenth of the size. If it cannot be had, the next line fetches the ordinary one.
venv/bin/pip install -c course/constraints.txt --index-url https://download.pytorch.org/whl/cpu torch || true
venv/bin/pip install -c course/constraints.txt ./course psutil

# If this image cannot grade, the build fails here, and no student's submission does.
venv/bin/python -P -m autograder.classroom.packing.gradescope_run --rehearse course
