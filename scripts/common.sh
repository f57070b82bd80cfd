# shellcheck shell=bash
# What all the scripts share.
#
# SPDX-License-Identifier: GPL-2.0-or-later

# shellcheck disable=SC2034 # for the scripts that source this
QEMU_SERIES=10.0

die() {
    echo "error: $*" >&2
    exit 1
}
