name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  debian:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && .ci/run

  conda:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-file: environment.yml
          create-args: coreutils graphviz
      - run: cmake -B build -G Ninja && cmake --build build
      - run: ctest --test-dir build --output-on-failure --parallel 3

  windows:
    runs-on: windows-latest
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: >
          cmake -B build -DCMAKE_TOOLCHAIN_FILE="$VCPKG_INSTALLATION_ROOT/scripts/buildsystems/vcpkg.cmake"
          -DVCPKG_MANIFEST_FEATURES=tests
      - run: cmake --build build --config Release --parallel 3
      - run: ctest --test-dir build --build-config Release --output-on-failure --parallel 3
