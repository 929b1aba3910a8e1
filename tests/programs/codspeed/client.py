"""Sends the messages that its arguments name, as a plugin would."""

import os
import struct
import sys

MESSAGES = {
    "name": struct.pack("<IiQ", 0, os.getpid(), 3) + b"one",
    "stranger": struct.pack("<IiQ", 0, os.getpid() + (1 << 22), 3) + b"one",
    "version-1": struct.pack("<IQ", 8, 1),
    "start": struct.pack("<I", 1),
    "stop": struct.pack("<I", 2),
}

with (
    open("/tmp/runner.ctl.fifo", "wb", buffering=0) as control,
    open("/tmp/runner.ack.fifo", "rb") as answers,
):
    for word in sys.argv[1:]:
        control.write(struct.pack("<I", len(MESSAGES[word])) + MESSAGES[word])
        assert answers.read(8) == struct.pack("<II", 4, 3)
