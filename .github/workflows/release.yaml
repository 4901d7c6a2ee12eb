# Builds a release from a tag such as v0.2.0. scripts/release.sh has every step but the publishing.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  TAG: ${{ github.ref_name }}
  PROJECT_URL: ${{ github.server_url }}/${{ github.repository }}

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/release.sh binary archive
      - if: runner.os == 'Linux'
        run: scripts/release.sh image
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*.tar*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - run: scripts/release.sh chart krew
      - name: Push the image
        run: |
          podman login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          podman manifest create "$IMAGE:${TAG#v}"
          for archive in dist/image-*.tar; do
            podman manifest add "$IMAGE:${TAG#v}" "docker-archive:$archive"
          done
          podman manifest push --all "$IMAGE:${TAG#v}" "docker://$IMAGE:${TAG#v}"
      - name: Push the chart
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push "dist/podfit-${TAG#v}.tgz" "oci://${IMAGE%/*}/charts"
      - name: Publish the archives and the krew manifest
        run: gh release create "$TAG" --verify-tag --generate-notes dist/*.tar.gz dist/*.tgz dist/podfit.yaml dist/SHA256SUMS
