#!/bin/sh
# The agent's half of a deployment gate: asks about one commit, and prints the ask with its receipt.
# Usage: request-approval.sh COMMIT > approval.json
set -eu
askbridge ask "Deploy $1 to production?" -o Deploy -o Hold \
  --binding release --context "$1" --supersede --require Deploy --json
