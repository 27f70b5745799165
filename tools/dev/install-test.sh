#!/usr/bin/env bash
# Installs a build, moves the tree, and builds and tests the example project against it.
# usage: install-test.sh BUILD TOOLCHAIN, with the compilers in CC and CXX.
set -euo pipefail
build=$1
toolchain=$2
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
PATH=$toolchain/bin:$PATH

scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

expect_none() {
  [[ -n $2 ]] || return 0
  printf '%s:\n%s\n' "$1" "$2" >&2
  exit 1
}

tree="$scratch/moved é"
cmake --install "$build" --prefix first
mv first "$tree"

expect_none "These come from neither the tree nor the system" \
  "$(ldd "$tree/bin/conformance" "$tree"/lib/plumbline/*.so | grep '=>' |
    grep -vF -e "=> $tree/" -e '=> /lib' -e '=> /usr/lib')"
expect_none "These name the checkout" \
  "$(grep -rlF "$checkout/" "$tree"/{include,share,lib/cmake,lib/plumbline/opencl-vendors})"
expect_none "These lead out of the tree" "$(find "$tree" -lname '/*' ! -lname /etc/OpenCL/vendors)"
test -s "$tree/share/plumbline/report.schema.json"

# The tree holds no OpenCL driver.
OCL_ICD_VENDORS=$toolchain/etc/OpenCL/vendors "$tree/bin/conformance" --device GPU \
  --config OPENCL_PLATFORM=pocl --filter Relu --type f32 --level smoke

cmake -G Ninja -S "$tree/share/plumbline/examples" -B mine -DCMAKE_PREFIX_PATH="$tree" \
  -DGTest_ROOT="$toolchain"
cmake --build mine
ctest --test-dir mine --output-on-failure --no-tests=error
