"""`hip`, `cuda` and `cpu` behind one protocol. Vendor bindings load on first use."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from gpubench.devices.protocol import Device
    from gpubench.model.machine import DeviceInfo

DRIVERS = {"hip": "gpubench.devices.hip", "cuda": "gpubench.devices.cuda", "cpu": "gpubench.devices.cpu"}


class Driver(Protocol):
    """A back end's module. Both functions raise CannotMeasure, with the remedy, where it cannot run."""

    def list_devices(self) -> list[DeviceInfo]:
        """Every card within the visibility masks that this process was given. Never empty."""

    def open_device(self, uuid: str | None, peer_uuid: str | None = None) -> Device:
        """The current card, or the one named. Naming one hides all but its peer, so call this first."""


def driver(backend: str) -> Driver:
    return cast(Driver, import_module(DRIVERS[backend]))
