#!/usr/bin/env bash
# Installs Debian's Java unless one is there.
set -euo pipefail

if [[ -n ${JAVA_HOME:-} ]] || command -v java >/dev/null; then
  exit 0
fi
if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
  echo "Install Java 17 or 21 (Debian: sudo apt-get install default-jre-headless)." >&2
  exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends default-jre-headless
