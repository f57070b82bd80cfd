# The generator of placeholder firmware, and its output in firmware/.
#
# SPDX-License-Identifier: GPL-2.0-or-later

firmware_stub = executable('hfi-firmware-stub', 'hfi-firmware-stub.c',
                           dependencies: glib, install: true)

# Meson puts a target in its own subfolder; users look at the top.
run_command('ln', '-sf', 'firmware-stub/hfi-firmware-stub',
            meson.project_build_root(), check: true)

custom_target('firmware',
              command: [firmware_stub, meson.project_build_root() / 'firmware'],
              output: 'firmware.stamp', capture: true, build_by_default: true)

# Not in /lib/firmware: a real card in the host would reject them.
meson.add_install_script('sh', '-c', 'umask 022; "$0" "$DESTDIR$1"',
                         firmware_stub, home / 'firmware')
