#!/usr/bin/env bash
# clang-tidy on one source file, unless it has passed with the same inputs before.
set -euo pipefail
file=$1
toolchain=$PWD/.env/toolchain
cache=${XDG_CACHE_HOME:-$HOME/.cache}/plumbline/clang-tidy

# The project's headers that the file includes. The environments stand for all the others.
mapfile -t inputs < <("$toolchain/bin/x86_64-conda-linux-gnu-g++" -x c++ -std=c++23 -I. -MM "$file" \
  -isystem "$toolchain/include" -isystem "$toolchain/include/eigen3" -DONNX_ML -DONNX_NAMESPACE=onnx |
  tr -s ' \134' '\n' | tail -n +2)
key=$({
  cat "${inputs[@]}" .clang-tidy "$0" CMakeLists.txt ./*/CMakeLists.txt cmake/*
  ls .env/{toolchain,linters}/conda-meta
} | sha256sum | cut -c1-32)
[[ ! -e $cache/$key ]] || exit 0

# The build's commands are GCC's, so clang needs its headers and must overlook its own flags.
if ! output=$(clang-tidy -p build --quiet "$file" \
  --extra-arg="--gcc-install-dir=$(echo "$toolchain"/lib/gcc/x86_64-conda-linux-gnu/*)" \
  --extra-arg="--sysroot=$toolchain/x86_64-conda-linux-gnu/sysroot" \
  --extra-arg=-w --removed-arg=-fvect-cost-model=dynamic \
  --removed-arg=-fno-thread-jumps --removed-arg=-mstringop-strategy=libcall 2>&1); then
  echo "$output"
  exit 1
fi
mkdir -p "$cache"
touch "$cache/$key"
