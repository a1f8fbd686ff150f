"""With this folder on PYTHONPATH, every Python process gets the fake device as its `cpu` back end."""

import gpubench.devices

gpubench.devices.DRIVERS["cpu"] = "fake_device"
