name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-latest, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add "$TARGET"
      - name: Install maturin, and zig, which links against an older C library than the runner's
        run: |
          python3 -m venv "$RUNNER_TEMP/tools"
          "$RUNNER_TEMP/tools/bin/pip" install maturin==1.17.1 ziglang==0.15.2
          echo "$RUNNER_TEMP/tools/bin" >> "$GITHUB_PATH"
      - if: runner.os == 'macOS'
        run: maturin build --release --target "$TARGET" --out dist
      - if: runner.os == 'Linux'
        run: maturin build --release --target "$TARGET" --out dist --zig --compatibility manylinux_2_28
      - if: matrix.target != 'x86_64-apple-darwin'
        run: .ci/wheel dist/*.whl
      - name: Put the wheel's binary into an archive
        run: |
          unzip -j dist/*.whl '*/scripts/guard' -d "$RUNNER_TEMP/archive"
          tar -czf "dist/guard-$GITHUB_REF_NAME-$TARGET.tar.gz" -C "$RUNNER_TEMP/archive" guard
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/
          if-no-files-found: error
  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum ./*.tar.gz ./*.whl > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz ./*.whl SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
