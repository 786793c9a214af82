#!/bin/bash
# conda-forge lacks libiberty, so its demangler is linked statically from Debian's libiberty-dev.
set -euo pipefail

cp /usr/share/doc/libiberty-dev/copyright libiberty.copyright
cp /usr/share/doc/libpfm4/copyright libpfm4.copyright
cp /usr/share/common-licenses/GPL-{2,3} .

# The agents and libperfloom use glibc alone. conda's flags and specs would give them GNU libiconv's
# header, and run paths into the environments. rattler-build gives the command its own.
"$CC" -dumpspecs >specs
export CFLAGS=${CFLAGS//"-isystem $PREFIX/include"/}
export LDFLAGS="-specs=$PWD/specs -Wl,--build-id,--strip-debug,--enable-new-dtags,-rpath-link,$PREFIX/lib"
export CUDA_HOME=$PREFIX/targets/x86_64-linux

# shellcheck disable=SC2086 # CMAKE_ARGS is a list.
cmake -B build-package -G Ninja $CMAKE_ARGS -DPERFLOOM_WERROR=OFF \
	-DPERFLOOM_LIBPFM_ARCHIVE="$PREFIX/lib/libpfm.a" \
	-DIBERTY_LIBRARY=/usr/lib/x86_64-linux-gnu/libiberty.a -DIBERTY_INCLUDE_DIR=/usr/include/libiberty
cmake --build build-package -j "$CPU_COUNT"
cmake --install build-package
