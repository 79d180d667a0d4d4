#!/usr/bin/env bash
# Installs the package into an empty folder as a user would, and there runs a kernel and each helper from
# CommonJS, ESM and strict TypeScript, on the default device.
#   scripts/check-install.sh napi-cuda-0.2.2.tgz
#   scripts/check-install.sh git+file://$PWD
set -euo pipefail
spec=${1:?give a tarball or a git URL}
root=$(cd "$(dirname "$0")/.." && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# A tarball must need neither scripts nor the network.
if [[ -f $spec ]]; then
  cp "$spec" "$stage/package.tgz"
  install=(--ignore-scripts --offline ../package.tgz)
else
  install=("$spec")
fi

mkdir "$stage/a user’s app"
cd "$stage/a user’s app"
echo '{ "private": true }' >package.json
npm install --no-audit --no-fund "${install[@]}"
cp "$root"/__test__/package/consumer/* .

npx --no-install napi-cuda compile scale.cu
node commonjs.js
node module.mjs

if [[ -d $root/node_modules/typescript ]]; then
  node "$root/node_modules/typescript/bin/tsc" --strict --module node16 --target es2022 \
    --typeRoots "$root/node_modules/@types" typed.mts
  node typed.mjs
else
  echo 'TypeScript: skipped, since typescript is not installed'
fi
