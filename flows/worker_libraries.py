"""Imported only by the process that local workers fork from."""

import gc
import signal
from importlib import import_module

_MODULES = (
    "distributed",
    "cityrhythm.flows.analyses",
    "cityrhythm.expectations.suites",
    "cityrhythm.expectations.data_docs",
)

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process of the terminal.
gc.disable()
for module in _MODULES:
    import_module(module)
gc.freeze()  # Collections then pass over the libraries' objects, whose pages stay shared.
gc.enable()
