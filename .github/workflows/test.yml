# Runs the tests on Linux, macOS and Windows, and the other checks on Linux.
name: Test

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_call:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.13"]
        include:
          - { os: ubuntu-24.04, python: "3.10" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      # The tests write and read their own files as UTF-8, which is not the default on Windows.
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install Rust
        run: rustup update --no-self-update stable && rustup default stable
      - name: Install Graphviz
        run: |
          case $RUNNER_OS in
            Linux) sudo apt-get update -qq && sudo apt-get install -y -qq graphviz fonts-liberation logrotate redis-server ;;
            macOS) brew install graphviz ;;
            Windows) choco install --no-progress -y graphviz ;;
          esac
          dot -V
      - name: Build and install pdfalearn
        run: |
          python -m pip install --upgrade 'pip>=25.1'
          python -m pip install --group test '.[dask,excel,plot,sklearn]'
          python -m playwright install --with-deps chromium
      - run: cargo test --locked
      - run: python -m pytest -q -rs

  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install Rust
        run: rustup update --no-self-update stable && rustup default stable
      - run: scripts/lint
      - run: scripts/docs
      - run: scripts/check-benches
