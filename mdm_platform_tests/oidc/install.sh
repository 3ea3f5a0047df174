#!/usr/bin/env bash
# Installs oidc-provider-mock into .tools/. It needs an older Authlib than the product does.
set -euo pipefail

tools=$(cd "$(dirname "$0")/../.." && pwd)/.tools/oidc-provider
uv=${UV:-uv}

"$tools/bin/python" -c 'import oidc_provider_mock' 2>/dev/null && exit

"$uv" venv --quiet --clear --no-project "$tools"
"$uv" pip install --quiet --python "$tools" 'oidc-provider-mock==0.3.4' 'authlib<1.10'
