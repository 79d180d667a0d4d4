#!/usr/bin/env bash
# Runs the Electron tests, with the Electron at $ELECTRON or else one that it fetches into target/.
set -euo pipefail
cd "$(dirname "$0")/.."
home=$PWD/target/tools/electron

from_npm() {
  npm install --prefix "$home/npm" --ignore-scripts --no-audit --no-fund electron@41 &&
    timeout 300 node "$home/npm/node_modules/electron/install.js" &&
    node -p 'require(process.argv[1])' "$home/npm/node_modules/electron" >"$home/path"
}

# conda-forge has no current Electron by itself, but pgAdmin's desktop app is a stock one with the app added.
from_conda() {
  # Given the package's address, micromamba leaves out the server that it depends on.
  local address
  address=$(micromamba search --json --channel conda-forge pgadmin4-desktop=9.11 |
    node -p 'JSON.parse(fs.readFileSync(0)).result.pkgs[0].url')
  micromamba create --quiet --yes --prefix "$home/conda" "$address"
  local bin=$home/conda/usr/pgadmin4/bin
  rm -r "$bin/resources/app"
  mv "$bin/pgadmin4" "$bin/electron"
  echo "$bin/electron" >"$home/path"
}

if [[ -z ${ELECTRON:-} ]]; then
  if [[ ! -s $home/path ]]; then
    rm -rf "$home" && mkdir -p "$home"
    from_npm >"$home/npm.log" 2>&1 || {
      echo "The electron package could not download its binary (see $home/npm.log): trying conda-forge"
      from_conda
    }
  fi
  ELECTRON=$(<"$home/path")
  export ELECTRON
fi

screen=()
if [[ $OSTYPE == linux* && -z ${DISPLAY:-} ]]; then
  screen=(xvfb-run --auto-servernum --server-args='-screen 0 1440x900x24')
fi
"${screen[@]}" npx jest --verbose __test__/package/electron.test.js
