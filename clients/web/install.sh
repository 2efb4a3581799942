#!/bin/sh
# Installs the packages of package-lock.json, unless they are there already.
# usage: install.sh [tools]    With "tools", the linter, the type checker and axe too.
set -eu
cd "$(dirname "$0")"

stamp=node_modules/.installed-$(cksum <package-lock.json | cut -d' ' -f1)
[ ! -e "$stamp-tools" ] && [ ! -e "$stamp-${1:-build}" ] || exit 0

command -v npm >/dev/null || {
    echo "Building the web page from a checkout needs Node.js 18 or later, with npm." >&2
    exit 1
}
if [ "${1:-}" = tools ]; then which=--include=dev; else which=--omit=dev; fi
npm ci --loglevel=error --ignore-scripts --prefer-offline "$which" >&2
touch "$stamp-${1:-build}"
