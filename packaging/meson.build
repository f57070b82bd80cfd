# What an installation has beside the programs themselves.
#
# SPDX-License-Identifier: GPL-2.0-or-later

foreach program : ['qemu-hfi', 'hfi-lab', 'hfi-switch']
  install_symlink(program, pointing_to: home / program,
                  install_dir: get_option('bindir'))
  install_symlink(program, pointing_to: 'qemu-hfi.bash', install_dir:
                  get_option('datadir') / 'bash-completion/completions')
endforeach
install_data('qemu-hfi.bash', install_dir:
             get_option('datadir') / 'bash-completion/completions')

foreach page, about : {
  'qemu-hfi.1': ['own-guests', 'QEMU with Omni-Path and InfiniPath cards'],
  'hfi-lab.1': ['lab', 'boot and drive a small cluster of guests'],
  'hfi-switch.1': ['switch', 'an Omni-Path or InfiniBand switch'],
  'hfi-firmware-stub.1': ['firmware', 'write placeholder firmware for hfi1'],
  'qemu-hfi-hfi1.7': ['hfi1', 'the emulated Omni-Path HFI 100'],
  'qemu-hfi-qle7140.7': ['qle7140', 'the emulated InfiniPath QLE7140'],
  'qemu-hfi-faults.7': ['faults', 'fault injection, inspection and capture'],
}
  custom_target(input: '../docs' / about[0] + '.md', output: page,
                command: [files('man-page'), '@INPUT@', page, about[1]],
                capture: true, install: true,
                install_dir: get_option('mandir') / 'man' + page[-1])
endforeach

manual = get_option('datadir') / 'doc/qemu-hfi'
install_data('../README.md', install_dir: manual)
install_subdir('../docs', install_dir: manual)
install_subdir('../examples', install_dir: home)
