"""Trains some models again for each of their runs in benchmarks/results, and replaces those runs.

python scripts/record_runs.py MODEL...

Afterwards: python scripts/status_page.py > docs/status.md
"""

import sys
from collections import Counter

from intentbench.engine.recorded_runs import RecordedRun
from intentbench.jobs.papers.measuring import train_and_record
from intentbench.registry.loading import bundled, bundled_registry

RESULTS = bundled("benchmarks") / "results"

if __name__ == "__main__":
    registry = bundled_registry()
    files = {model: sorted((RESULTS / model).glob("*.json")) for model in sys.argv[1:]}
    if not files or not all(files.values()):
        known = ", ".join(sorted(each.name for each in RESULTS.iterdir() if each.is_dir()))
        sys.exit(f"Name one or more models that have recorded runs: {known}.")
    for model, own in files.items():
        seeds_by_split = Counter(RecordedRun.read(file).split for file in own)
        for number, (split, seeds) in enumerate(seeds_by_split.items(), start=1):
            print(f"{model} on {split} ({number} of {len(seeds_by_split)})", file=sys.stderr)
            train_and_record(registry, model, registry.split_name(split), seeds, RESULTS)
