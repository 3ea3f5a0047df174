#!/usr/bin/env bash
# Installs the BigQuery and Cloud Storage emulators into .tools/, apart from the product's environment.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
tools=$here/../../../.tools/gcp-emulators
uv=${UV:-uv}

cmp -s "$here/requirements.txt" "$tools/installed.txt" && "$tools/bin/python" -c '' && exit

# uv finds or downloads Python 3.13, but overlooks one that pyenv has installed and not selected.
python=3.13
for candidate in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.13.*/bin/python; do
    [ -x "$candidate" ] && python=$candidate
done

"$uv" venv --quiet --clear --no-project --python "$python" "$tools"
"$uv" pip install --quiet --compile-bytecode --python "$tools" --requirements "$here/requirements.txt"
cp "$here/requirements.txt" "$tools/installed.txt"
