#!/usr/bin/env bash
# Checks the formatting, lints and types of all the code. With --fix, formats it instead.
set -euo pipefail
cd "$(dirname "$0")/.."

bin=$(node -p "require('./scripts/python-tool').pythonTool('clang-format==23.1.8')")
clang_format() {
  git ls-files -z --cached --others --exclude-standard '*.cu' '*.cuh' | xargs -0 "$bin/clang-format" "$@"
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
