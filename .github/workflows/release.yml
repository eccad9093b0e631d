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
      OLDEST_GLIBC: "2.28"
    steps:
      - uses: actions/checkout@v4
      - run: rustup target add "$TARGET"
      - if: runner.os == 'macOS'
        run: cargo build --locked --release --target "$TARGET"
      - if: runner.os == 'Linux'
        name: Build with zig, which links against an older C library than the runner's
        run: |
          python3 -m venv "$RUNNER_TEMP/zig"
          export PATH="$RUNNER_TEMP/zig/bin:$PATH"
          pip install cargo-zigbuild==0.24.1 ziglang==0.15.2
          cargo zigbuild --locked --release --target "$TARGET.$OLDEST_GLIBC"
          "target/$TARGET/release/guard" --version
      - run: tar -czf "guard-$GITHUB_REF_NAME-$TARGET.tar.gz" -C "target/$TARGET/release" guard
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: guard-*.tar.gz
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
      - run: sha256sum guard-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes guard-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
