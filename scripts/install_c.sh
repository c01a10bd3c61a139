#!/bin/sh
# Builds the C library and installs it under TensorFlow's names, with headers and a pkg-config file. For Linux.
#
# usage: scripts/install_c.sh PREFIX
#
# DESTDIR, if set, goes before PREFIX where files are written but not in what they say. CC names the C compiler.
set -eu

if [ $# -ne 1 ] || [ -z "$1" ] || [ "${1#-}" != "$1" ]; then
  echo "usage: $0 PREFIX" >&2
  exit 2
fi
prefix=$(realpath -ms "$1")
root=$(realpath -ms "${DESTDIR:-}$prefix")
cd "$(dirname "$0")/.."
version=$(sed -n 's/^const TensorFlowVersion = "\(.*\)"$/\1/p' session/*.go)
major=${version%%.*}
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT

cp c/exports.map "$build"
# The tag leaves out gRPC's debug pages, whose templates keep the linker from dropping unused methods.
go build -tags grpcnotrace -buildmode=c-shared -trimpath -o "$build/libtensorflow.so" \
  -ldflags="-w '-extldflags=-Wl,-soname,libtensorflow.so.$major -Wl,--version-script=$build/exports.map'" ./c

# Programs link against libtensorflow_framework too. Here it holds nothing, and only brings in the other library.
# shellcheck disable=SC2016 # $ORIGIN is for the dynamic linker.
"${CC:-cc}" -shared -o "$build/libtensorflow_framework.so" -x c /dev/null -x none \
  -Wl,-soname,"libtensorflow_framework.so.$major" -Wl,--version-script="$build/exports.map" \
  -Wl,-rpath,'$ORIGIN' -Wl,--no-as-needed "$build/libtensorflow.so"

mkdir -p "$root/lib/pkgconfig" "$root/include"
for name in libtensorflow libtensorflow_framework; do
  install -m 755 "$build/$name.so" "$root/lib/$name.so.$version"
  ln -sf "$name.so.$version" "$root/lib/$name.so.$major"
  ln -sf "$name.so.$major" "$root/lib/$name.so"
done
(cd c/include && find . -name '*.h' -exec install -Dm 644 {} "$root/include/{}" \;)

cat >"$root/lib/pkgconfig/tensorflow.pc" <<PC
prefix=$prefix
libdir=\${prefix}/lib
includedir=\${prefix}/include

Name: TensorFlow
Description: Weft, with the C interface of TensorFlow
Version: $version
Libs: -L\${libdir} -ltensorflow -ltensorflow_framework
Cflags: -I\${includedir}
PC
