#!/usr/bin/env bash
# Builds the wheel for any Linux with glibc 2.28 or later, on Debian 12. `./dev wheel` installs what it needs.
# usage: manylinux.sh x86_64|aarch64 FOLDER
#
# Our objects and Debian's static libraries are linked against glibc 2.28 itself, which conda-forge has.
# So whatever needs a later glibc fails in the link, and auditwheel then checks the result.
set -euo pipefail
machine=$1 out=$(realpath -m "$2")
cd "$(dirname "$0")/../.."
cache=${XDG_CACHE_HOME:-$HOME/.cache}/stepscope
build=${STEPSCOPE_BUILD:-$PWD/build}

case $machine in
x86_64) debian=amd64 conda=64 ;;
aarch64) debian=arm64 conda=aarch64 ;;
*) echo "The wheel is for x86_64 or aarch64, not $machine." >&2 && exit 2 ;;
esac

glibc=$cache/glibc-2.28-$machine
sysroot=$glibc/$machine-conda-linux-gnu/sysroot
if [[ ! -d $sysroot ]]; then
    command -v micromamba >/dev/null || { echo "micromamba is needed, to fetch glibc 2.28." >&2 && exit 1; }
    micromamba create --quiet --yes --prefix "$glibc" --channel conda-forge "sysroot_linux-$conda=2.28" >&2
fi
export WHEEL_POLICY=manylinux_2_28 WHEEL_MACHINE=$machine WHEEL_BUILD=$build
export WHEEL_LINK_FLAGS="--sysroot=$sysroot -B$sysroot/usr/lib64 -L$sysroot/usr/lib64"

# Another processor's libraries are only unpacked, with package lists of our own, so the system stays as it is.
unpack_libraries() (
    local apt=(apt-get -qq -o "APT::Architecture=$debian" -o "APT::Architectures=$debian"
        -o "Dir::State::Lists=$1.part/lists" -o "Dir::Cache=$1.part")
    rm -rf "$1" "$1.part" && mkdir -p "$1.part/lists/partial" && cd "$1.part"
    "${apt[@]}" update
    "${apt[@]}" download libevent-dev libnghttp2-dev libprotobuf-c-dev libjansson-dev libjpeg62-turbo-dev \
        libpng-dev zlib1g-dev libpcre2-dev libyaml-dev libedit-dev libncurses-dev libbsd-dev libmd-dev
    for package in *.deb; do dpkg -x "$package" root; done
    mv root "$1" && rm -r "$1.part"
)

libraries=/usr/lib/$machine-linux-gnu
if [[ $machine != "$(uname -m)" ]]; then
    root=$cache/libraries-$machine
    unpack_libraries "$root"
    libraries=$root$libraries WHEEL_BUILD=$build-$machine
    export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$libraries/pkgconfig
    export CPPFLAGS="-isystem $root/usr/include -isystem $root/usr/include/$machine-linux-gnu"
fi
WHEEL_LINK_FLAGS+=" -L$libraries"

unchecked=$(mktemp -d)
trap 'rm -r "$unchecked"' EXIT
env -u PYTHONPATH "$cache/wheel/bin/pip" wheel --quiet --no-deps --wheel-dir "$unchecked" .
audit=$("$cache/wheel/bin/auditwheel" show --json "$unchecked"/*.whl)
grep -E "overall_tag.*manylinux_2_(1[0-9]|2[0-8])_$machine" <<<"$audit" >&2 ||
    { echo "auditwheel finds that it needs more than glibc 2.28: $audit" >&2 && exit 1; }
mkdir -p "$out" && mv "$unchecked"/*.whl "$out"
