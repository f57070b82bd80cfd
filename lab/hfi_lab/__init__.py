# hfi-lab: boot and drive a small cluster of guests.
#
# SPDX-License-Identifier: GPL-2.0-or-later
