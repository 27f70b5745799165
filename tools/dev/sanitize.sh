#!/usr/bin/env bash
# Runs the tests of a finished sanitizer build. usage: sanitize.sh asan|tsan [CTEST OPTIONS]
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
preset=$1
shift
build=$root/build-$preset

# A finding in a worker could pass for the crash that a test expects, so each goes to a file.
findings=$build/findings
rm -rf "$findings"
mkdir "$findings"
# Tests plant crashes and ask for absurd sizes.
common="log_path='$findings/report' handle_segv=0 handle_sigbus=0 handle_sigfpe=0 allocator_may_return_null=1"
# Oclgrind preloads its library, and oneTBB would load its own past the sanitizer's allocator.
export ASAN_OPTIONS="$common verify_asan_link_order=0 ${ASAN_OPTIONS:-}" TBB_ENABLE_SANITIZERS=1
export LSAN_OPTIONS="suppressions='$root/tools/dev/foreign-leaks.txt' print_suppressions=0"
# Beside ASan, only its summary reaches the file. The rest goes to standard error.
export UBSAN_OPTIONS="$common print_stacktrace=1 print_summary=1"
export TSAN_OPTIONS=$common

status=0
if [[ $preset == tsan ]]; then
  run=("$build/bin/conformance" --report "$build/report.json" --jobs 4)
  "${run[@]}" --device REFERENCE --level smoke || status=$?
  for device in REFERENCE CPU; do "${run[@]}" --device $device --filter 'api/concurrent*' || status=$?; done
  set -- -R BadDevice "$@"
fi
# These cap or measure the memory, of which a sanitizer takes much for itself.
memory_tests='WeightsAreInMemoryOnceAndACapGivesAMessage|NeverWidensALargeWeight'
"$root/.env/toolchain/bin/ctest" --test-dir "$build" --parallel "$(nproc)" --output-on-failure \
  --no-tests=error -E "$memory_tests" "$@" || status=$?
if compgen -G "$findings/*" >/dev/null; then
  grep --no-filename SUMMARY "$findings"/* | sort | uniq --count || true
  echo "sanitize: the reports are in ${findings#"$root"/}" >&2
  exit 1
fi
exit $status
