#!/usr/bin/env bash
# Regenerates crds/, the chart's copy of the CRDs and deploy/ from the Rust types and the chart.
# Needs helm on PATH. PODFIT names a built binary; without it, cargo builds one.
set -euo pipefail
cd "$(dirname "$0")/.."

notice="# Written by scripts/generate.sh. Do not edit."

if [[ -n ${PODFIT:-} ]]; then
  crd=$("$PODFIT" crd)
else
  crd=$(cargo run --quiet -- crd)
fi
for file in charts/podfit/files/crd.yaml deploy/crd.yaml; do
  printf '%s\n' "$notice" "$crd" >"$file"
done
for plural in schedulingdiagnoses workloaddiagnoses workloadrisks; do
  printf '%s\n' "$notice" "${crd%%$'\n---\n'*}" >"crds/$plural.yaml"
  crd=${crd#*$'\n---\n'}
done

# Helm's versions differ in the blank lines they leave.
manifests=$(helm template podfit charts/podfit --namespace podfit-system --kube-version 1.29.0 --set crds.enabled=false |
  grep -v -e '^# Source: ' -e '^$')
printf '%s\n' "$notice" "$manifests" >deploy/podfit.yaml
