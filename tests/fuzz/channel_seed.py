"""Prints the channel of the perfloom that runs it, as an input for the fuzz target. For example:

    perfloom stat --timeline -- sh -c 'kill -STOP $PPID; PROGRAM; python3 channel_seed.py >SEED; kill -CONT $PPID'

The stop keeps perfloom from emptying the queues. The seeds have to be made anew when the channel's layout changes.
"""
import os
import re
import struct
import sys

pid, fd, _ = os.environ["PERFLOOM_CHANNEL"].split(":")
with open(f"/proc/{pid}/fd/{fd}", "rb") as channel:
    _, _, used = struct.unpack("<3Q", channel.read(24))
    channel.seek(0)
    words = memoryview(channel.read(used)).cast("Q")
for run in re.finditer(rb"\x01(?:\x00?\x01){0,127}", bytes(map(bool, words))):
    sys.stdout.buffer.write(struct.pack("<IB", run.start(), len(run[0])) + words[run.start():run.end()].tobytes())
