# A tag like v0.1.0 makes a draft release. A run by hand only builds the archives.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        # The container's glibc, 2.36, is older than the runner's, so the binary runs on more hosts.
        include:
          - { platform: linux-x86_64, runner: ubuntu-24.04, container: "rust:1-bookworm" }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: "rust:1-bookworm" }
          - { platform: macos-arm64, runner: macos-15 }
          - { platform: macos-x86_64, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install Rust
        if: runner.os == 'macOS'
        run: rustup update stable --no-self-update && rustup default stable
      - run: cargo build --release --locked
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: diff <(target/release/nightdesk --version) <(echo "nightdesk ${GITHUB_REF_NAME#v}")
      - run: scripts/archive target/release/nightdesk dist
      - name: Try the archive outside the checkout
        run: |
          trial=$(mktemp -d)
          tar -xzf dist/*.tar.gz -C "$trial" --strip-components 1
          cd "$trial"
          export NIGHTDESK_HOME="$trial/home"
          ./nightdesk rule check examples
          ./nightdesk init --daemon background --starter desk-walk --enable
          curl --fail --silent --show-error --output /dev/null "$(node -p 'require("./home/daemon.json").url')"
          kill "$(node -p 'String(require("./home/daemon.json").pid)')"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: dist/*.tar.gz
          if-no-files-found: error

  draft:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
