"""A PyTorch loop with four planted causes of slowness. It prints when the stall came, by its own clock."""
import time

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


def slow_transform(item):
    sum(i * i for i in range(40000))
    return item


def slow_read():
    time.sleep(0.025)  # So long that many looks find it, also on a busy machine.
    return torch.randn(128)


class Data(Dataset):
    def __len__(self):
        return 192

    def __getitem__(self, index):
        return slow_transform(slow_read()), index % 10


class Heavy(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(128, 128) / 128)

    def forward(self, x):
        return (x.repeat(512, 1) @ self.weight).tanh().view(512, -1, 128).mean(0)


class Light(nn.Module):
    def forward(self, x):
        return x.relu()


def save_checkpoint():
    print(time.time(), flush=True)
    time.sleep(1)


def train():
    model = nn.Sequential(nn.Linear(128, 128), Light(), Heavy(), nn.Linear(128, 10))
    for step, (x, y) in enumerate(DataLoader(Data(), batch_size=8, num_workers=2)):
        nn.functional.cross_entropy(model(x), y).backward()
        if step == 12:
            save_checkpoint()


train()
