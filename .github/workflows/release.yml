# Builds the wheels and archives. For a tag such as v1.2.3, it also puts them in a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    # Each is built on its own kind of processor, so that it can be run before it is released.
    strategy:
      fail-fast: false
      matrix:
        include:
          - arch: x86_64
            runner: ubuntu-24.04
          - arch: aarch64
            runner: ubuntu-24.04-arm
    name: Linux ${{ matrix.arch }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: |
          version=$(cargo pkgid | sed 's/.*[#@]//')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has version $version."
            exit 1
          fi
      - name: Build
        run: .ci/dist
      - name: Try the wheel
        run: .ci/install-wheel dist/*.whl
      - name: Try the archive
        run: |
          tar --extract --file dist/*.tar.gz --directory "$RUNNER_TEMP" --strip-components 1
          "$RUNNER_TEMP/crawlhost" --demo --dir "$RUNNER_TEMP/crawl"
      - uses: actions/upload-artifact@v4
        with:
          name: linux-${{ matrix.arch }}
          path: dist/
          if-no-files-found: error

  draft:
    name: Draft the release
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Upload the files and their checksums
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum crawlhost-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" crawlhost-* SHA256SUMS --draft --verify-tag \
            --title "crawlhost ${GITHUB_REF_NAME#v}" --notes "See CHANGELOG.md."
