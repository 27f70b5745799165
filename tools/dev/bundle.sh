#!/usr/bin/env bash
# Packs the program, the chosen devices and the libraries that they need into one archive, for a
# machine without a network. It uses that machine's OpenCL drivers: PoCL is left out.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
build=$root/build
tools=$root/.env/toolchain/bin
archive=$root/dist/plumbline.tar.gz

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

[[ $# -gt 0 ]] || set -- REFERENCE GPU
IFS=', ' read -ra devices <<<"${*,,}"
for device in "${devices[@]}"; do
  if [[ ! -f $build/lib/plumbline/$device.so ]]; then
    echo "dev: there is no device '${device^^}' to bundle" >&2
    exit 2
  fi
done
for component in program "${devices[@]}"; do
  "$tools/cmake" --install "$build" --prefix "$stage/plumbline" --component "$component" --strip >/dev/null
done

mkdir -p "$root/dist"
tar --create --gzip --owner=0 --group=0 --file "$archive" --directory "$stage" plumbline
echo "${archive#"$root"/} ($(du --apparent-size --block-size=1M "$archive" | cut -f1) MiB)"
