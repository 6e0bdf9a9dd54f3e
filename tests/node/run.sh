#!/bin/sh
# Runs a command in a copy of this package under target/node, with Node 22 or later and the pinned
# packages, which it installs if need be. For example: tests/node/run.sh eslint .
set -eu
here=$(cd "$(dirname "$0")" && pwd)
target=${CARGO_TARGET_DIR:-$here/../../target}
mkdir -p "$target/node"
target=$(cd "$target" && pwd)
PATH=$target/node/node_modules/.bin:$target/node22/bin:$PATH
cd "$target/node"

# Suites may start together, and one installation is enough.
(
    flock 9
    if ! node -e 'process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)' 2>/dev/null; then
        command -v micromamba >/dev/null || {
            echo "These tests need Node 22 or later. Install it, or micromamba to have it fetched."
            exit 1
        }
        micromamba create -q -y -p "$target/node22" -c conda-forge nodejs=22
        hash -r
    fi
    for file in "$here"/*.js "$here"/*.json; do
        cmp -s "$file" "${file##*/}" || cp "$file" .
    done
    for file in *.js; do
        [ -e "$here/$file" ] || rm "$file"
    done
    if ! cmp -s package-lock.json node_modules/installed-lock.json; then
        npm ci --ignore-scripts --no-audit --no-fund
        cp package-lock.json node_modules/installed-lock.json
    fi
) 9>install.lock >&2
exec "$@"
