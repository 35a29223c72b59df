name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  draft:
    runs-on: ubuntu-latest
    steps:
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}

  installer:
    needs: draft
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, file: deb/*.deb }
          - { os: macos-latest, file: dmg/*.dmg }
          - { os: windows-latest, file: nsis/*.exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 26
      - run: rustup default 1.100
      - run: cargo xtask bundle
      - run: gh release upload "$GITHUB_REF_NAME" target/release/bundle/${{ matrix.file }}
        env:
          GH_TOKEN: ${{ github.token }}
