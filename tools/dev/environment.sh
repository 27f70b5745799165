# shellcheck shell=bash disable=SC2034,SC2154
# Creates conda environments under .env. Sourced by scripts that have set $root.

toolchain=$root/.env/toolchain
linters=$root/.env/linters

create_with_rattler() {
  local file=$1 prefix=$2 site=$root/.env/rattler
  python3 -m pip install --quiet --upgrade --target "$site" 'py-rattler==0.30.*' 'pyyaml==6.*' &&
    PYTHONPATH=$site python3 "$root/tools/dev/create_environment.py" "$file" "$prefix" && return
  echo "dev: no conda client is on PATH and py-rattler failed: install micromamba, then rerun" >&2
  return 2
}

create_environment() {
  local file=$1 prefix=$2 client
  for client in micromamba mamba conda; do
    if command -v "$client" >/dev/null; then
      "$client" env create --yes --quiet --prefix "$prefix" --file "$file"
      return
    fi
  done
  create_with_rattler "$file" "$prefix"
}

# The copy of the specification is written last, so an interrupted set-up starts again.
ensure_environment() {
  local file=$1 prefix=$2
  mkdir -p "$root/.env"
  (
    exec 9>"$root/.env/.lock" && flock 9
    cmp -s "$file" "$prefix/.specification" && exit
    echo "dev: creating ${prefix#"$root"/} from ${file#"$root"/}"
    rm -rf "$prefix"
    create_environment "$file" "$prefix"
    cp "$file" "$prefix/.specification"
  ) >&2
}
