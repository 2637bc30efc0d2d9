#!/usr/bin/env bash
# Builds the image's CPU target with no registry, on a stand-in for its base: Debian 12 and that release's Python 3.11.
# Usage: tests/image/build.sh FOLDER [OPTION of buildah build]...      Needs root, buildah, runc, debootstrap, and 8 GB in FOLDER.
set -euo pipefail
folder=$(realpath -m "${1:?Give a folder for the images, outside the repository.}")
shift
cd "$(dirname "$0")/../.."
buildah() { command buildah --root "$folder/storage" --runroot "$folder/run" "$@"; }

if ! buildah images localhost/stand-in >/dev/null 2>&1; then
    rm -rf "$folder/base"
    debootstrap --variant=minbase --include=ca-certificates,python3-venv bookworm "$folder/base"
    # As in Python's own image, pip installs into /usr/local.
    chroot "$folder/base" sh -c 'python3 -m venv /usr/local && apt-get clean'
    base=$(buildah from scratch)
    buildah add "$base" "$folder/base" /
    buildah config --env PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin "$base"
    buildah commit --rm "$base" localhost/stand-in
    rm -rf "$folder/base"
fi

# No layers are kept, for buildah would not notice a change in the mounted source.
buildah build --runtime runc --pull-never --file k8s/Dockerfile --target cpu --build-arg BASE=localhost/stand-in \
    --tag localhost/semcomp:cpu "$@" .
