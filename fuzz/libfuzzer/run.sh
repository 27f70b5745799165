#!/usr/bin/env bash
# run.sh CLANG_ENVIRONMENT [FUZZER [LIBFUZZER OPTIONS]]: builds the fuzzers, and runs one or all.
# It needs the product, whose smoke cases are the first inputs.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
toolchain=$root/.env/toolchain
build=$root/build/fuzz
conformance=$root/build/bin/conformance
export PATH=$1/bin:$toolchain/bin:$PATH
read -ra names <<<"${2:-onnx ir text reports}"
options=("${@:3}")

build_fuzzers() {
  # The libraries are those of the toolchain, and so is the C++ library that they were built with.
  local flags
  flags="--no-default-config --sysroot=$toolchain/x86_64-conda-linux-gnu/sysroot"
  flags+=" --gcc-install-dir=$(echo "$toolchain"/lib/gcc/x86_64-conda-linux-gnu/*)"
  CC=clang CXX=clang++ CFLAGS=$flags CXXFLAGS=$flags LDFLAGS=-Wl,-rpath,$toolchain/lib \
    cmake --log-level=WARNING -S "$root/fuzz/libfuzzer" -B "$build" -G Ninja \
    -DCMAKE_PREFIX_PATH="$toolchain" -DCMAKE_LINKER_TYPE=MOLD -DCMAKE_CXX_COMPILER_LAUNCHER=ccache
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "${names[@]/%/_fuzzer}"
}

gather_corpus() {
  local cases=$build/cases folder
  mkdir -p "$build"/runs/{onnx,ir,text}/corpus
  "$conformance" --level smoke --list | split --lines 1 --suffix-length 4 - "$build/runs/text/corpus/"
  "$conformance" export --level smoke --suite single-layer --suite fusion --to "$cases/onnx"
  "$conformance" convert "$cases/onnx" "$cases/ir" | tail -n 1
  for folder in "$cases"/onnx/*; do
    cp "$folder/model.onnx" "$build/runs/onnx/corpus/${folder##*/}"
  done
  for folder in "$cases"/ir/*; do
    printf '\0' | cat "$folder/model.xml" - "$folder/model.bin" >"$build/runs/ir/corpus/${folder##*/}"
  done
  rm -r "$cases"
  touch "$build/runs/.gathered"
}

build_fuzzers
[[ -e $build/runs/.gathered ]] || gather_corpus
# The uninstrumented libraries do not mark the spare room of their containers.
export ASAN_OPTIONS=detect_container_overflow=0 UBSAN_OPTIONS=print_stacktrace=1
for name in "${names[@]}"; do
  mkdir -p "$build/runs/$name"
  cd "$build/runs/$name"
  time "$build/${name}_fuzzer" -max_total_time=600 -max_len=8192 -timeout=60 -close_fd_mask=1 \
    -print_final_stats=1 "${options[@]}" corpus
done
