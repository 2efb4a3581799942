#!/bin/sh
# Writes the man page. Its commands and options are those of the program's own help.
# usage: manual.sh PROGRAM TEMPLATE
set -eu
program=$1

describe() {
    "$program" "$1" --help | sed 's/\\/\\e/g; s/-/\\-/g' | awk '
        sub(/^usage: /, "") { print ".SS \"" $0 "\""; next }
        /^  \\-/ {
            sub(/^  /, "")
            gap = index($0, "  ")
            print ".TP\n\\fB" (gap ? substr($0, 1, gap - 1) : $0) "\\fR"
            $0 = gap ? substr($0, gap) : ""
            if (!gap) next
        }
        /^$/ { is_blank = 1; next }
        is_blank && !/^ / { print ".PP" }
        { is_blank = 0; sub(/^ +/, ""); print "\\&" $0 }'
}

sed '/^@COMMANDS@$/,$d' "$2"
for command in $("$program" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
    if [ "$command" = start ]; then describe "$command" | sed '/^\.TP/,$d'; else describe "$command"; fi
done
sed '1,/^@COMMANDS@$/d' "$2"
