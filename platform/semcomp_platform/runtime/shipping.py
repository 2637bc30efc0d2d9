"""Sending work to another process, with the classes of the user's script or notebook."""

import logging
import pickle
import sys
from typing import Any

from semcomp.serialization.unpackaged import CLASSES

log = logging.getLogger(__name__)


def _is_installed(module: Any) -> bool:
    file = getattr(module, "__file__", None) or ""
    return "site-packages" in file or "dist-packages" in file or module.__name__ in ("semcomp", "semcomp_platform")


def pack(value: object, classes: bool = True) -> bytes:
    """A class's module goes by value unless it is installed, so that the other machine need not have the file."""
    from ray import cloudpickle

    names = {kind.__module__.partition(".")[0] for kind in CLASSES.values()} & sys.modules.keys()
    modules = [sys.modules[name] for name in names if not _is_installed(sys.modules[name])]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        packed = {}
        for name, kind in CLASSES.items() if classes else ():
            try:
                packed[name] = cloudpickle.dumps(kind)
            except (TypeError, pickle.PicklingError) as error:
                # It may be one that this work does not use.
                log.warning(f"{name} cannot be sent to the workers ({error}); keep that object out of its globals.")
        return pickle.dumps((packed, cloudpickle.dumps(value)))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unpack(data: bytes) -> Any:
    classes, value = pickle.loads(data)
    CLASSES.update({name: pickle.loads(kind) for name, kind in classes.items()})
    return pickle.loads(value)
