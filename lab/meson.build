# hfi-lab and the agent that it puts in each guest.
#
# SPDX-License-Identifier: GPL-2.0-or-later

# Static, since the guest's C library may be older than the host's.
executable('hfi-agent', 'guest/agent.c',
           link_args: '-static', install: true, install_dir: home / 'lab')

configure_file(input: 'hfi-lab.in', output: 'hfi-lab',
               configuration: {'SOURCE': meson.current_source_dir(),
                               'BUILD': meson.project_build_root()})
run_command('ln', '-sf', 'lab/hfi-lab', meson.project_build_root(), check: true)

configure_file(input: 'hfi-lab.in', output: 'hfi-lab-installed',
               configuration: {'SOURCE': home / 'lab', 'BUILD': home},
               install_dir: home / 'lab')
install_symlink('hfi-lab', pointing_to: 'lab/hfi-lab-installed',
                install_dir: home)
install_subdir('hfi_lab', install_dir: home / 'lab',
               exclude_directories: '__pycache__')
install_subdir('guest', install_dir: home / 'lab', exclude_files: 'agent.c')
install_data('bridge-tap', 'guest-packages.txt', 'kasan.config',
             install_dir: home / 'lab')
install_subdir('../repros', install_dir: home)
