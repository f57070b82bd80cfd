# shellcheck shell=bash
# Completion for hfi-lab, hfi-switch and qemu-hfi, from what they say of
# themselves.
#
# SPDX-License-Identifier: GPL-2.0-or-later

_hfi_lab_choices() {
    local program=$1 command=${COMP_WORDS[1]}

    case $COMP_CWORD,$command,$2,$3 in
    1,*) "$program" --help | sed -n 's/^    \([a-z-]\+\)\( .*\)\?$/\1/p' ;;
    *,--card | *,--cable)
        "$program" up --help | sed -n "s/^  $3 //p" | tr '{,|}' ' '
        ;;
    *,-*,*) "$program" "$command" --help | grep -oE -e '--[a-z-]+' ;;
    2,repro,*) "$program" repro --list | grep -oE '^[^ ]+' ;;
    3,fault,*) "$program" fault --list | grep -oE '^[a-z0-9-]+' ;;
    2,exec,* | 2,shell,* | 2,qmp,* | 2,inspect,* | 2,fault,* | 2,restart,* | 2,migrate,*)
        "$program" status | grep -oE '^n[0-9]+'
        ;;
    esac
}

_hfi_complete() {
    local choices

    case ${1##*/},$2 in
    hfi-lab,*) choices=$(_hfi_lab_choices "$@" 2>/dev/null) ;;
    *,-*) choices=$("$1" --help | grep -oE '^ *-[-a-zA-Z0-9]+') ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$2")
}

complete -o default -F _hfi_complete hfi-lab hfi-switch qemu-hfi
