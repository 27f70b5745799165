#!/usr/bin/env bash
# Every check but the tests. It needs a finished build, whose compiler is the C++ type checker.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# shellcheck source=tools/dev/sources.sh
source tools/dev/sources.sh

tools/dev/format.sh --check
sources dev .ci/run '*.sh' | xargs shellcheck --external-sources
sources '*.md' | xargs .env/toolchain/bin/python tools/dev/check_links.py
ruff check --quiet
sources '*.py' | xargs mypy --strict --ignore-missing-imports --no-error-summary
sources '*.cpp' '*.c' | xargs --max-procs "$(nproc)" --max-args 1 tools/dev/tidy.sh
echo "lint: clean"
