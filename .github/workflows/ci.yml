name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          # rustup's folder holds the pinned nightly, which the cached backend belongs to.
          path: |
            ~/.cache/rust-gpu
            ~/.rustup/toolchains/nightly-*
          key: linux-${{ hashFiles('Cargo.lock') }}
          restore-keys: linux-
      - name: Let the tests make mount and network namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run

  # The tests of Vulkan, Nix and S3 need Linux. Here the others run, and a real shader is built.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      GPU_KILN_CACHE_DIR: ${{ github.workspace }}/target/kiln-cache
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: target/kiln-cache
          key: ${{ matrix.os }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: ${{ matrix.os }}-
      - run: cargo test --locked
      - run: >-
          cargo run --locked --package gpu-kiln-cli --
          build --package example-render-shader --auto-install-rust-toolchain --output-dir target/gpu
