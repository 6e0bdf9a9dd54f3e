#!/bin/sh
# Cargo runs this in place of rustc for our own crates, so that they report coverage to libFuzzer
# and the dependencies of the test build serve as they are.
case "$CARGO_PKG_NAME" in
askbridge-core | askbridge-api | askbridge-channel | askbridge-fuzz) speed=1 ;;
*) speed=0 ;; # An adapter takes minutes to optimise, and little of it runs here.
esac
exec "$@" -Copt-level=$speed -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
  -Cllvm-args=-sanitizer-coverage-trace-compares
