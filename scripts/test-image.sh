#!/usr/bin/env bash
# Builds a static binary and the image localhost/podfit:VERSION from it, then runs that image against a control plane
# on loopback. Needs Linux and podman, and pulls no base image.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/release.sh binary

version=$(dist/podfit --version)
podman build --tag "localhost/podfit:${version##* }" --build-arg BINARY=prebuilt .
cargo test --locked --test controller image:: -- --ignored --nocapture
