# shellcheck shell=bash

# The project's own files that match the patterns, committed or not.
sources() {
  git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
    [[ ! -f $file ]] || echo "$file"
  done
}
