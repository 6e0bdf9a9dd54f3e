name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  # The wheel's binary goes into the archive too, so each target is built once.
  build:
    strategy:
      matrix:
        include:
          # A binary needs the C library of the machine that built it, or a newer one.
          - { os: ubuntu-22.04, target: linux-x86_64 }
          - { os: ubuntu-22.04-arm, target: linux-aarch64 }
          - { os: macos-15-intel, target: macos-x86_64 }
          - { os: macos-15, target: macos-aarch64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install --requirement tools/xtask/assets/dist/requirements.txt
      - run: maturin build --profile dist --out ../target/packages
        working-directory: python
      - name: Check that the tag names this version
        run: test "$(target/dist/askbridge --version)" = "askbridge ${GITHUB_REF_NAME#v}"
      - name: Make the archive
        env:
          NAME: askbridge-${{ github.ref_name }}-${{ matrix.target }}
        run: |
          mkdir "target/$NAME"
          cp target/dist/askbridge README.md CHANGELOG.md LICENSE-APACHE LICENSE-MIT "target/$NAME"
          tar -czf "target/packages/$NAME.tar.gz" -C target "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.target }}
          path: target/packages

  image:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64 }
          - { os: ubuntu-24.04-arm, target: aarch64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      IMAGE: askbridge:${{ github.ref_name }}
      FILE: askbridge-${{ github.ref_name }}-image-${{ matrix.target }}.tar
    steps:
      - uses: actions/checkout@v5
      - run: docker build --file config/deploy/Dockerfile --tag "$IMAGE" .
      - run: docker run --rm "$IMAGE" --version
      - run: docker save --output "$FILE" "$IMAGE" && gzip "$FILE"
      - uses: actions/upload-artifact@v4
        with:
          name: packages-image-${{ matrix.target }}
          path: ${{ env.FILE }}.gz

  draft:
    needs: [build, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          merge-multiple: true
      - run: sha256sum askbridge* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." askbridge* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
