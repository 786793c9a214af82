"""The layers of a PyTorch model as regions, forward and backward. A watch stores nothing in the model."""
from __future__ import annotations

import threading
import weakref

import torch

from ._forward import Layer
from ._wrappers import install, layers, uninstall

__all__ = ["Watch", "watch"]

# The garbage collector can free a watched module at any point, also where this lock is held.
_lock = threading.RLock()


def _forget(key: int, layer: Layer) -> None:
    with _lock:
        layers[key] = tuple(other for other in layers[key] if other is not layer)
        if not layers[key]:
            del layers[key]


class Watch:
    """What `watch()` gives. `remove()`, or the end of a `with` block, undoes it."""

    def __init__(self, model: torch.nn.Module, name: str | None = None) -> None:
        if not isinstance(model, torch.nn.Module):
            raise TypeError(f"watch() takes a torch.nn.Module, not {type(model).__name__}")
        named = [(module, Layer(_label(path or name, module))) for path, module in model.named_modules()]
        self._removers = []
        with _lock:
            install()
            for module, layer in named:
                layers[id(module)] = (*layers.get(id(module), ()), layer)
                remover = weakref.finalize(module, _forget, id(module), layer)
                remover.atexit = False
                self._removers.append(remover)

    def remove(self) -> None:
        with _lock:
            while self._removers:
                self._removers.pop()()
            if not layers:
                uninstall()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


def _label(path: str | None, module: torch.nn.Module) -> str:
    return f"{path} ({type(module).__name__})" if path else type(module).__name__


def watch(model: torch.nn.Module, name: str | None = None) -> Watch:
    """Makes each layer of the model a region, such as "encoder.fc (Linear) forward" and "... backward".

    `name` tells the model from others of its class. The watch lasts until it is removed, or the model is freed.
    """
    return Watch(model, name)
