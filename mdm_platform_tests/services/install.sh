#!/usr/bin/env bash
# Installs what the tests start on loopback: Debian's PostgreSQL and MariaDB servers, and moto and fakesnow in .tools/.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
tools=$here/../../.tools/services
uv=${UV:-uv}

bash "$here/../postgres/install.sh"

if ! PATH=$PATH:/usr/sbin command -v mariadbd >/dev/null; then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "Install MariaDB's server and put mariadbd on the PATH (Debian: sudo apt-get install mariadb-server-core)." >&2
    exit 1
  fi
  apt-get update -qq
  # The core packages hold the programs, and start no service.
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends mariadb-server-core mariadb-client-core
fi

cmp -s "$here/requirements.txt" "$tools/installed.txt" && "$tools/bin/python" -c '' && exit

"$uv" venv --quiet --clear --no-project --python "${PYTHON:-python3}" "$tools"
"$uv" pip install --quiet --python "$tools" --requirements "$here/requirements.txt"
cp "$here/requirements.txt" "$tools/installed.txt"
