#!/usr/bin/env bash
# Fails if the exported Go API has changed incompatibly since a release.
#
# usage: scripts/apidiff.sh [REVISION]
#
# REVISION is the last release tag by default. Before the first release there is nothing to compare, and it passes.
set -euo pipefail
cd "$(dirname "$0")/.."

release=${1:-$(git tag --merged HEAD --list 'v[0-9]*' --sort=-version:refname | sed -n '/-/!{p;q;}')}
if [[ -z $release ]]; then
  echo "apidiff: there is no release tag to compare with"
  exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GOBIN=$work go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
module=$(go list -m)

mkdir "$work/release"
git archive "$release" | tar -x -C "$work/release"
(cd "$work/release" && "$work/apidiff" -m -w "$work/old" "$module")
"$work/apidiff" -m -w "$work/new" "$module"
# apidiff succeeds whatever it finds, and lists the internal packages that it skips on standard error.
changes=$("$work/apidiff" -m -incompatible "$work/old" "$work/new")
if [[ -n $changes ]]; then
  printf 'apidiff: incompatible changes since %s:\n%s\n' "$release" "$changes" >&2
  exit 1
fi
echo "apidiff: compatible with $release"
