# The subnet manager's configuration, derived from the one Debian ships.
#
# SPDX-License-Identifier: GPL-2.0-or-later

from pathlib import Path
from xml.etree import ElementTree

from .cards import OPA_FM_LOG
from .image import read_file

SM_CONFIG = "/etc/opa-fm/lab.xml"

# Under <Common>. The shipped values suit thousands of fast machines.
SETTINGS = {
    "Shared/SubnetSize": "40",
    "Shared/LogFile": OPA_FM_LOG,
    "Shared/CoreDumpLimit": "0",
    "Shared/SslSecurityEnable": "0",
    # An emulated CPU answers too slowly for the stepped 35 ms retries.
    "Sm/MinRespTimeout": "0",
    "Sm/RespTimeout": "2000",
    "Sm/PsThreads": "1",
    # People bounce a lab's links on purpose.
    "Sm/LongTermPortQuarantine/Enable": "0",
}


def sm_config(image: Path, has_switch: bool) -> bytes:
    config = ElementTree.fromstring(read_file(image, "etc/opa-fm/opafm.xml"))
    # The PM polls, and now and then clears, the ports' counters; but a
    # cluster's reports need it.
    for path, value in {**SETTINGS, "Pm/Start": f"{has_switch:d}"}.items():
        element = config
        for tag in ("Common", *path.split("/")):
            child = element.find(tag)
            element = (ElementTree.SubElement(element, tag)
                       if child is None else child)
        element.text = value
    return bytes(ElementTree.tostring(config))
