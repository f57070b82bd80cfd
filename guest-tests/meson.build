# The programs that the tests run inside guests.
#
# SPDX-License-Identifier: GPL-2.0-or-later

# Linked dynamically, to use the guest's own RDMA libraries. _GNU_SOURCE would
# make a newer host's glibc pick C23 symbols that the guest's does not have.
foreach program, library : {'hfi-verify': 'libibverbs', 'mad-tool': 'libibmad'}
  executable(program, program + '.c', c_args: '-U_GNU_SOURCE',
             dependencies: dependency(library))
endforeach
