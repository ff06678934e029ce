#!/usr/bin/env bash
# usage: check_includes.sh SOURCE_FOLDER
# Of the project's files, bindings/ may include the public headers and its own.
set -euo pipefail
cd "$1"
includes=$(grep -rIoE '^\s*#\s*include\s*["<][^">]+' bindings)
status=0
while IFS= read -r line; do
  file=${line%%:*}
  header=${line##*[\"<]}
  for folder in "${file%/*}" . jit/include; do
    [[ -f $folder/$header ]] || continue
    case $(realpath --relative-to=. "$folder/$header") in
    bindings/* | jit/include/jitkern/*) ;;
    *) echo "$file includes $header, which is not public" && status=1 ;;
    esac
  done
done <<<"$includes"
exit "$status"
