# The program itself offers the words. Where it has none, the shell offers files.
function __conformance_offers
    set -l words (commandline --cut-at-cursor --current-process --tokenize)
    set -l current (commandline --cut-at-cursor --current-token)
    set -l offers ($words[1] --complete $words[2..] "$current" 2>/dev/null)
    string join \n -- $offers
    set -q offers[1]; or __fish_complete_path "$current"
end
complete --command conformance --no-files --arguments '(__conformance_offers)'
