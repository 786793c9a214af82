"""For torchrun: rank 1 never comes to the sum that the others wait in. The ranks talk over the loopback device."""
import os
import time

import torch
import torch.distributed as dist


def forgets_to_join():
    time.sleep(1000)


def sums():
    dist.all_reduce(torch.ones(1))


dist.init_process_group("gloo")
os.write(1, b"ready\n")
if dist.get_rank() == 1:
    forgets_to_join()
sums()
