#!/usr/bin/env bash
# Installs Debian's Chromium unless a browser is there.
set -euo pipefail

command -v "${CHROMIUM:-chromium}" >/dev/null && exit 0
if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
  echo "Put chromium on the PATH (Debian: sudo apt-get install chromium), or give its path in CHROMIUM." >&2
  exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium
