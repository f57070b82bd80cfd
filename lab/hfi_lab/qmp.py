# One command to a node's QEMU monitor.
#
# SPDX-License-Identifier: GPL-2.0-or-later

import json
from typing import Any

from .report import LabError
from .state import QMP_SOCKET, Node

TIMEOUT = 30
CARD = "hfi0"


def send_qmp(node: Node, command: dict[str, Any]) -> dict[str, Any]:
    """Return the reply, which has either a "return" or an "error"."""
    with node.open_socket(QMP_SOCKET) as monitor, monitor.makefile() as lines:
        monitor.settimeout(TIMEOUT)
        messages = (json.loads(line) for line in lines)
        replies = (message for message in messages
                   if "return" in message or "error" in message)
        try:
            for request in ({"execute": "qmp_capabilities"}, command):
                monitor.sendall(json.dumps(request).encode())
                reply: dict[str, Any] = next(replies)
        except (StopIteration, TimeoutError, ConnectionError):
            raise LabError(f"{node.name}'s QEMU does not answer; its logs "
                           f"are in {node.folder}") from None
    return reply


def ask(node: Node, command: str,
        arguments: dict[str, Any] | None = None) -> Any:
    """Return the result of a command that has to succeed."""
    reply = send_qmp(node, {"execute": command, "arguments": arguments or {}})
    if "error" in reply:
        raise LabError(f"{node.name}: {reply['error']['desc']}")
    return reply["return"]


def card_property(name: str) -> dict[str, Any]:
    return {"path": CARD, "property": name}


def is_paused(node: Node) -> bool:
    return not ask(node, "query-status")["running"]


def print_reply(node: Node, text: str) -> int:
    try:
        command = json.loads(text)
    except ValueError:
        command = None
    if not isinstance(command, dict):
        raise LabError("a QMP command is a JSON object, such as "
                       '{"execute": "query-status"}')
    reply = send_qmp(node, command)
    print(json.dumps(reply))
    return int("error" in reply)
