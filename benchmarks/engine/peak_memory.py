"""Prints the peak memory, in GB, of a process that trains the named model and predicts with it.

It trains on BANKING77's longest utterances, and writes a checkpoint after every step.
"""

import re
import sys
from pathlib import Path
from unittest.mock import patch

from intentbench.models.handle import ModelHandle
from intentbench.models.neural import training
from intentbench.registry.loading import bundled_registry
from intentbench.splits.loading import Data
from intentbench.splits.split import Split

registry = bundled_registry()
name, rows = sys.argv[1], int(sys.argv[2])
longest = sorted(Data(registry, "banking77").split().train, key=lambda row: -len(row.text))[:rows]
entry = registry.model(name)
shortened = {"device": "cpu", "epochs": 1} | dict.fromkeys({"least_steps"} & {*entry.settings}, 0)
model = ModelHandle(name, entry.with_settings(shortened))
with patch.object(training, "seconds_between_checkpoints", return_value=0):
    model.fit(Split("longest", longest), seed=0)
model.predict([longest[0].text])
kibibytes = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
print(int(kibibytes) * 1024 / 1e9)
