# shellcheck shell=bash
# A private view of Debian's archive, with backports and sources added, that
# leaves the machine's own apt configuration alone. Sourced by the set-up
# scripts.
#
# SPDX-License-Identifier: GPL-2.0-or-later

# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# The suite that has QEMU $QEMU_SERIES for this machine.
qemu_suite() {
    case $1 in
    bookworm) echo bookworm-backports ;;
    trixie) echo trixie ;;
    *) die "the set-up knows Debian 12 and 13; this machine runs '$1'" ;;
    esac
}

# Prints the upstream version of the installed QEMU, or nothing.
installed_qemu() {
    dpkg-query -W -f '${db:Status-Status} ${source:Upstream-Version}\n' \
        qemu-system-x86 2>/dev/null | sed -n 's/^installed \([0-9.]*\).*/\1/p'
}

# Any other QEMU is left alone, and one of our own is built beside it.
takes_plugin() {
    [[ $(installed_qemu) == "$QEMU_SERIES".* ]]
}

# Fills the folder $1 with package lists; sets APT_OPTIONS and SUITE.
apt_open() {
    local state=$1 mirror
    local key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'

    # shellcheck source=/dev/null
    SUITE=$(qemu_suite "$(. /etc/os-release && echo "${VERSION_CODENAME:-$ID}")")
    mkdir -p "$state/lists/partial"
    chmod 755 "$state"
    APT_OPTIONS=(-o "Dir::State::lists=$state/lists"
        -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=)

    echo "Reading Debian's package lists"
    # Only Debian's own entries matter, so others may fail.
    apt-get "${APT_OPTIONS[@]}" -qq update || true
    # shellcheck disable=SC2016 # apt expands these
    mirror=$(apt-get "${APT_OPTIONS[@]}" indextargets --format '$(REPO_URI)' \
        'Label: Debian' | sed -n 1p)
    [ -n "$mirror" ] || die "apt's configuration has no reachable Debian mirror"
    {
        apt-get "${APT_OPTIONS[@]}" indextargets \
            --format "deb $key \$(REPO_URI) \$(RELEASE) main" 'Origin: Debian'
        echo "deb $key $mirror $SUITE main"
        echo "deb-src $key $mirror $SUITE main"
    } | sort -u >"$state/sources.list"
    APT_OPTIONS+=(-o "Dir::Etc::sourcelist=$state/sources.list"
        -o Dir::Etc::sourceparts=-)
    apt-get "${APT_OPTIONS[@]}" -qq update
}

# Installs the packages named; the only step that needs root.
apt_install() {
    local as_root=()

    [ "$(id -u)" = 0 ] || as_root=(sudo)
    echo "Installing with apt: $*"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get "${APT_OPTIONS[@]}" -q install -y --no-remove \
        --no-install-recommends "$@"
}

# Installs packages from the suite that has QEMU $QEMU_SERIES.
apt_install_from_suite() {
    apt_install "${@/%//$SUITE}"
}

apt_install_qemu() {
    apt_install_from_suite qemu-system-x86 qemu-system-common \
        qemu-system-data seabios
}
