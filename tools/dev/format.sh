#!/usr/bin/env bash
# Formats the sources in place. With --check, fails where that would change something.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck source=tools/dev/sources.sh
source tools/dev/sources.sh

mode=(-i)
[[ $# == 0 ]] || mode=(--dry-run --Werror)
sources '*.h' '*.cpp' '*.c' '*.cl' | xargs clang-format "${mode[@]}"
ruff format --quiet "$@"
