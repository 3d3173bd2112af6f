# From a tag such as v0.2.0: the static binaries, the image and the chart.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  # First, as it refuses a tag that is not the version in the tree.
  chart:
    runs-on: ubuntu-24.04
    outputs:
      image: ${{ steps.names.outputs.image }}
      charts: ${{ steps.names.outputs.charts }}
      version: ${{ steps.names.outputs.version }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - id: names
        name: Name what is published
        # Registries take only lower case.
        run: |
          {
            echo "image=ghcr.io/${GITHUB_REPOSITORY,,}"
            echo "charts=oci://ghcr.io/${GITHUB_REPOSITORY_OWNER,,}/charts"
            echo "version=${GITHUB_REF_NAME#v}"
          } >>"$GITHUB_OUTPUT"
      - name: Package the chart
        env:
          IMAGE: ${{ steps.names.outputs.image }}
          VERSION: ${{ steps.names.outputs.version }}
        run: |
          tree=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME
          deploy/package-chart "$VERSION" "$IMAGE" "$tree/docs/runbooks.md" dist
      - uses: actions/upload-artifact@v4
        with:
          name: chart
          path: dist

  build:
    needs: chart
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
      VERSION: ${{ needs.chart.outputs.version }}
      TAG: ${{ needs.chart.outputs.image }}:${{ needs.chart.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Build the image
        run: |
          docker build --file deploy/Dockerfile --tag "$TAG" \
            --build-arg EXPORTER_REVISION="$GITHUB_SHA" \
            --label org.opencontainers.image.source="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
      - name: Have it read the sample log
        run: |
          docker run --rm --interactive "$TAG" replay - <tests/data/sample.log >metrics.txt
          grep '^apiserver_log_slow_requests_total' metrics.txt
      - name: Take the binary from the image
        run: |
          docker cp "$(docker create "$TAG"):/apiserver-log-exporter" .
          mkdir dist
          tar --create --gzip --file "dist/apiserver-log-exporter-$VERSION-linux-$ARCH.tar.gz" \
            apiserver-log-exporter LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: dist
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$TAG"

  publish:
    needs: [chart, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_REPO: ${{ github.repository }}
      GH_TOKEN: ${{ github.token }}
      CHARTS: ${{ needs.chart.outputs.charts }}
      TAG: ${{ needs.chart.outputs.image }}:${{ needs.chart.outputs.version }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Join the two images under one tag
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$TAG" "$TAG-amd64" "$TAG-arm64"
      - name: Push the chart
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm push ./*.tgz "$CHARTS"
      - name: Create the release
        run: |
          sha256sum -- *.tar.gz *.tgz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes \
            ./*.tar.gz ./*.tgz SHA256SUMS
