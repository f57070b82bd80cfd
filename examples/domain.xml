<!--
  A libvirt domain with an HFI 100; docs/own-guests.md says how to use it.
  SPDX-License-Identifier: GPL-2.0-or-later
-->
<domain type='qemu' xmlns:qemu='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>two</name>
  <memory unit='GiB'>1</memory>
  <os>
    <type arch='x86_64' machine='q35'>hvm</type>
    <kernel>FOLDER/vmlinuz</kernel>
    <initrd>FOLDER/initrd.img</initrd>
    <cmdline>root=/dev/vda rw console=ttyS0 systemd.hostname=two</cmdline>
  </os>
  <features><acpi/></features>
  <cpu mode='maximum'/>
  <devices>
    <emulator>/usr/bin/qemu-hfi</emulator>
    <disk type='file'>
      <source file='FOLDER/two.img'/>
      <target dev='vda' bus='virtio'/>
    </disk>
    <serial type='pty'/>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
  </devices>
  <!-- libvirt does not know the card, and leaves this PCI slot free. -->
  <qemu:commandline>
    <qemu:arg value='-device'/>
    <qemu:arg value='pcie-root-port,id=rp0,chassis=100,addr=0x10'/>
    <qemu:arg value='-chardev'/>
    <qemu:arg value='socket,id=cable,path=FOLDER/cable.sock,reconnect-ms=500'/>
    <qemu:arg value='-device'/>
    <qemu:arg value='hfi1,id=hfi0,bus=rp0,chardev=cable'/>
  </qemu:commandline>
</domain>
