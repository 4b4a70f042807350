# SPDX-License-Identifier: BSD-3-Clause
"""Usage: lend_sockets.py FD COMMAND...

Inside the model, sends a packet socket for each interface over the socket FD, and then becomes
COMMAND. A socket stays in its network namespace, so the test can use it from outside.
"""

import os
import socket
import sys

ETH_P_ALL = 3

names = [name for _, name in socket.if_nameindex() if name != "lo"]
sockets = [socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0) for _ in names]
for name, each in zip(names, sockets, strict=True):
    each.bind((name, ETH_P_ALL))
with socket.socket(fileno=int(sys.argv[1])) as channel:
    socket.send_fds(channel, [" ".join(names).encode()], [each.fileno() for each in sockets])
os.execvp(sys.argv[2], sys.argv[2:])
