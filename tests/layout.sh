#!/usr/bin/env bash
# Holds the source tree to docs/architecture.md. Run it from the root.
set -euo pipefail

status=0
fail() { echo "$1" && status=1; }

# may_include FOLDER OTHERS: the folder includes only itself and those.
may_include() {
  local found
  found=$(grep -rn '^#include "' "$1" | grep -Ev "#include \"($1|jitkern|$2)/" || true)
  [[ -z $found ]] || fail "Includes run the wrong way:"$'\n'"$found"
}
may_include jit jit
may_include refer jit
may_include more jit
may_include gen jit
may_include helper 'jit|refer|more|gen'
may_include ops 'jit|refer|more|gen|helper'
below='jit|refer|more|gen|helper|ops'
may_include graph "$below"
declare -A graph_order=([model]=model [operators]=model [text]='model|operators' [run]=model
  [rewrite]=model [compile]='model|run|rewrite')
for folder in graph/*/; do
  name=$(basename "$folder")
  may_include "graph/$name" "$below|graph/(${graph_order[$name]:?is not in the order})"
done

# Of the project's files, a binding includes its own and the installed headers.
while IFS= read -r line; do
  file=${line%%:*}
  header=${line##*[\"<]}
  for folder in "${file%/*}" .; do
    [[ -f $folder/$header ]] || continue
    [[ $(realpath --relative-to=. "$folder/$header") == "$(cut -d/ -f1,2 <<<"$file")"/* ]] ||
      fail "$file includes $header, which is not installed"
  done
done < <(grep -rIoE '^\s*#\s*include\s*["<][^">]+' bindings)

for family in refer/kernels/*.h; do
  for tier in more gen; do
    [[ -f $tier/${family#refer/} ]] || fail "$family has no namesake in $tier"
  done
done

exit $status
