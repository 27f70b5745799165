# shellcheck shell=bash
# The program itself offers the words. Where it has none, the shell offers files.
_conformance() {
  local program=${1/#\~/$HOME}
  mapfile -t COMPREPLY < <("$program" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | cut -f1)
}
complete -o default -F _conformance conformance
