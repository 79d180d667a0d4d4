#!/usr/bin/env bash
# Checks the formatting, lints and types of all the code. With --fix, formats it instead.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=target/tools
if [[ ! -x $tools/bin/clang-format ]]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check clang-format==23.1.8
fi
clang_format() {
  git ls-files -z --cached --others --exclude-standard '*.cu' '*.cuh' | xargs -0 "$tools/bin/clang-format" "$@"
}

if [[ ${1:-} == --fix ]]; then
  cargo fmt
  npx prettier --log-level warn --write .
  clang_format -i
else
  cargo fmt --check
  npx prettier --check .
  clang_format --dry-run --Werror
  npx eslint --max-warnings 0 .
  npx tsc
  cargo clippy --all-targets -- --deny warnings
fi
