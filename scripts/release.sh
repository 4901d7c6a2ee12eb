#!/usr/bin/env bash
# The steps of a release, short of publishing it. Each writes to dist/. With no argument it runs them all.
#
#   binary    dist/podfit, for this machine; static on Linux
#   archive   dist/podfit-VERSION-OS-ARCH.tar.gz, from that binary
#   image     dist/image-ARCH.tar, from that binary. Needs podman
#   chart     dist/podfit-VERSION.tgz. Needs helm
#   krew      dist/podfit.yaml and dist/SHA256SUMS, for every archive in dist/
#
# IMAGE is the repository that the image and the chart name, and PROJECT_URL the page whose releases hold the archives.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
image=${IMAGE:-localhost/podfit}
project_url=${PROJECT_URL:-https://git.example.com/podfit}
os=$(uname -s | tr '[:upper:]' '[:lower:]')
arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
if [[ -n ${TAG:-} && $TAG != "v$version" ]]; then
  echo "The tag is $TAG, but Cargo.toml has the version $version." >&2
  exit 1
fi
mkdir -p dist
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

step_binary() {
  local static=()
  # Packed relocations save 0.6 MB, and need glibc 2.36 or later to build.
  [[ $os != linux ]] || static=(-Ctarget-feature=+crt-static "-Clink-arg=-Wl,-z,pack-relative-relocs")
  cargo rustc --profile dist --locked --bin podfit -- ${static[@]+"${static[@]}"}
  cp "${CARGO_TARGET_DIR:-target}/dist/podfit" dist/podfit
}

step_archive() {
  cp dist/podfit LICENSE "$scratch"
  tar -czf "dist/podfit-$version-$os-$arch.tar.gz" -C "$scratch" podfit LICENSE
}

step_image() {
  podman build --tag "$image:$version-$arch" --build-arg BINARY=prebuilt .
  rm -f "dist/image-$arch.tar"
  podman save --output "dist/image-$arch.tar" "$image:$version-$arch"
}

step_chart() {
  cp -R charts/podfit "$scratch/chart"
  sed "/# No image is published/d; s|repository: localhost/podfit|repository: $image|" charts/podfit/values.yaml \
    >"$scratch/chart/values.yaml"
  helm package "$scratch/chart" --destination dist
}

step_krew() {
  (cd dist && sha256sum -- "podfit-$version"-*.tar.gz >SHA256SUMS)
  cat >dist/podfit.yaml <<EOF
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: podfit
spec:
  version: v$version
  homepage: $project_url
  shortDescription: Say why a workload lacks its pods
  description: Says why pods are not created, admitted, scheduled or started, with the numbers and a remedy.
  platforms:
EOF
  while read -r sum file; do
    local platform=${file#"podfit-$version-"}
    platform=${platform%.tar.gz}
    cat <<EOF
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: $project_url/releases/download/v$version/$file
      sha256: "$sum"
      bin: podfit
EOF
  done <dist/SHA256SUMS >>dist/podfit.yaml
}

(($#)) || set -- binary archive image chart krew
for step in "$@"; do
  if ! declare -F "step_$step" >/dev/null; then
    echo "There is no step $step. The steps are binary, archive, image, chart and krew." >&2
    exit 2
  fi
  "step_$step"
done
