#!/usr/bin/python3
# SPDX-License-Identifier: BSD-2-Clause
"""Listens on an interface until its standard input ends, then says as JSON what it could read.

    eavesdrop.py INTERFACE KEY-FILE

It follows "Packet format" in docs/security.md, and shares no code with uet. The payloads that it
knows are those of pattern.h.
"""

import json
import select
import socket
import struct
import sys
from collections import Counter
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.ciphers.algorithms import AES
from cryptography.hazmat.primitives.cmac import CMAC

ALL_PROTOCOLS = 3
PACKETS_MAX = 3000
PDS_TYPES = {2: "rud", 3: "rod", 7: "ack", 8: "ack", 10: "nack", 11: "control"}
PATTERN_INVERSE = pow(0xBF58476D1CE4E5B9, -1, 1 << 64)


def derive(key: bytes, label: bytes, epoch: int, rekey: int, identity: int) -> bytes:
    derived = b""
    for number in 1, 2, 3:
        cmac = CMAC(AES(key))
        cmac.update(struct.pack("!B2sxHIIH", number, label, epoch, rekey, identity, 352))
        derived += cmac.finalize()
    return derived


def decrypt(key: bytes, outer: bytes, packet: bytes) -> bytes | None:
    """The PDS header and all that follows it."""
    if len(packet) < 40 or packet[0] & 0xFE != 0x0C:
        return None
    word, ssi, epoch, rekey = struct.unpack("!IIHI", packet[:14])
    domain_key = derive(key, b"UD", 0, 0, word & 0xFFFFFF)[:32]
    derived = derive(domain_key, b"U1", epoch, rekey >> 8, ssi)
    iv = bytes(a ^ b for a, b in zip(packet[4:16], derived[32:44]))
    try:
        return AESGCM(derived[:32]).decrypt(iv, packet[16:], outer + packet[:16])[8:]
    except InvalidTag:
        return None


def holds_pattern(data: bytes) -> bool:
    """Whether two words near the middle, at any alignment, stand for consecutive offsets."""
    for at in range(len(data) // 2, min(len(data) // 2 + 8, len(data) - 15)):
        first, second = (word ^ word >> 32 for word in struct.unpack_from("=QQ", data, at))
        if (second - first) * PATTERN_INVERSE % (1 << 64) == 8:
            return True
    return False


def split_udp(frame: bytes) -> tuple[bytes, bytes] | None:
    """What the tag covers of the IP and UDP headers, and the UDP payload."""
    ip = frame[14:]
    if frame[12:14] == b"\x08\x00" and ip[9] == socket.IPPROTO_UDP:
        mapped = bytes(10) + b"\xff\xff"
        addresses, udp = mapped + ip[12:16] + mapped + ip[16:20], ip[4 * (ip[0] & 15) :]
    elif frame[12:14] == b"\x86\xdd" and ip[6] == socket.IPPROTO_UDP:
        addresses, udp = ip[8:40], ip[40:]
    else:
        return None
    return addresses + udp[2:4], udp[8 : int.from_bytes(udp[4:6], "big")]


def capture(interface: str) -> list[bytes]:
    frames: list[bytes] = []
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap:
        tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        tap.bind((interface, ALL_PROTOCOLS))
        print("listening", flush=True)
        while len(frames) < PACKETS_MAX and tap in select.select([tap, sys.stdin], [], [])[0]:
            frames.append(tap.recv(1 << 16))
    return frames


def main() -> None:
    key = bytes.fromhex(Path(sys.argv[2]).read_text())
    counts: Counter[str] = Counter()
    nonces = set()
    for outer, packet in filter(None, map(split_udp, capture(sys.argv[1]))):
        counts.update(packets=1, known_in_the_clear=holds_pattern(packet))
        if text := decrypt(key, outer, packet):
            counts.update({"opened": 1, PDS_TYPES[text[0] >> 3]: 1})
            counts.update(known_once_opened=holds_pattern(text))
            nonces.add(packet[1:16])
    print(json.dumps({**counts, "distinct_ivs": len(nonces)}))


if __name__ == "__main__":
    main()
