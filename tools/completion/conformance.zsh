#compdef conformance
# The program itself offers the words. Where it has none, the shell offers files.
local -a offers
offers=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (( $#offers )); then
  offers=("${(@)${(@)offers//:/\\:}/$'\t'/:}")
  _describe conformance offers -M 'm:{a-zA-Z}={A-Za-z}'
else
  compset -P '--*='
  _files
fi
