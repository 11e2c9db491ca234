# Pushing a tag such as v1.2.3 publishes the images. v1 moves to it once the CPU image has checked the example.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: release

jobs:
  image:
    strategy:
      matrix:
        flavour: [cpu]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write # to push the image
    env:
      FLAVOUR: ${{ matrix.flavour }}
    steps: &publish
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Hold the tag to the package's version
        run: grep --quiet --line-regexp --fixed-strings "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - name: Make room for CUDA and TensorRT
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup
      - name: Build
        run: docker build --build-arg FLAVOUR --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag built .
      - name: Check the example in the image
        uses: ./
        with:
          image: built
          working-directory: examples/segmentation
          base: none
          artifact: false
      - name: Push
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for version in "$GITHUB_REF_NAME" "${GITHUB_REF_NAME%%.*}"; do
            name="ghcr.io/${GITHUB_REPOSITORY,,}:$version-$FLAVOUR"
            docker tag built "$name"
            docker push "$name"
          done

  gpu-image:
    strategy:
      fail-fast: false
      matrix:
        flavour: [gpu, gpu-cu12]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
      packages: write # to push the image
    env:
      FLAVOUR: ${{ matrix.flavour }}
    steps: *publish

  major-tag:
    needs: image
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write # to move the tag
    steps:
      - name: Move or create the major version's tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          refs="repos/$GITHUB_REPOSITORY/git/refs"
          major="${GITHUB_REF_NAME%%.*}"
          gh api --method PATCH "$refs/tags/$major" --raw-field sha="$GITHUB_SHA" --field force=true ||
            gh api "$refs" --raw-field ref="refs/tags/$major" --raw-field sha="$GITHUB_SHA"
