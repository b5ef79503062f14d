"""Fills two gaps in Wine 8. Windows has neither, so none of this belongs in the package."""

import os
import sys
import types


def _parent_id():
    import psutil

    return psutil.Process().ppid()


os.getppid = _parent_id  # Python's own calls PssCaptureSnapshot
ports = sys.modules["serial.tools.list_ports_windows"] = types.ModuleType("list_ports_windows")
ports.comports = lambda include_links=False: []  # pyserial's own calls CM_Get_Parent
