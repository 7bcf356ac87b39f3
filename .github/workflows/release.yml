# Builds and tests the wheels and the source distribution. For a tag, publishes them to PyPI and
# attaches them to a draft release. A run that is started by hand on a branch publishes nothing.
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
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Check the tag against the version and the changelog
        if: github.ref_type == 'tag'
        run: scripts/check-tag "$GITHUB_REF_NAME"

  test:
    needs: version
    uses: ./.github/workflows/test.yml

  wheel:
    needs: version
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: stable
          manylinux: "2014"
          args: --release --locked --strip --out dist
      - name: Try the wheel
        run: |
          python -m pip install dist/*.whl pytest
          python examples/make_log.py orders.csv
          pdfalearn learn orders.csv --durations -o model.json --draw model.dot
          python -m pytest tests/model/test_saved_files.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  sdist:
    needs: version
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: stable
          command: sdist
          args: --out dist
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install from the source distribution, and test what that builds
        run: |
          python -m pip install --upgrade 'pip>=25.1'
          archive=(dist/*.tar.gz)
          python -m pip install --group test "${archive[0]}[dask,sklearn]"
          python -m pytest -q tests/contract tests/model/test_saved_files.py tests/test_surface.py
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist

  pypi:
    if: github.ref_type == 'tag'
    needs: [test, wheel, sdist]
    runs-on: ubuntu-24.04
    # PyPI trusts this workflow in this environment, so no token is stored.
    environment:
      name: pypi
      url: https://pypi.org/p/pdfalearn
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1

  release:
    needs: pypi
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
