#!/bin/sh
# The gate: runs the deployment only for a commit that two people approved within the last day.
# It needs no network and no token, only keys that the agent cannot change.
# Usage: deploy.sh COMMIT APPROVAL KEYS COMMAND...
set -eu
commit=$1 approval=$2 keys=$3
shift 3
askbridge verify --jwks "$keys" --agent deployer --binding release --context "$commit" \
  --question "Deploy $commit to production?" --require Deploy --quorum 2 --max-age 1d -- "$approval"
exec "$@"
