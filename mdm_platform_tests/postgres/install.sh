#!/usr/bin/env bash
# Installs Debian's PostgreSQL server unless one is there. The tests start a private instance of it.
set -euo pipefail

if command -v initdb >/dev/null || compgen -G "/usr/lib/postgresql/*/bin/initdb" >/dev/null; then
  exit 0
fi
if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
  echo "Install PostgreSQL's server and put initdb on the PATH (Debian: sudo apt-get install postgresql)." >&2
  exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
