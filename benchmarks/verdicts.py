"""Whether verdicts are right on a data set: gold resolves, an idle patch does not, and others' verdicts agree.

    python benchmarks/verdicts.py tasks.jsonl --repos ~/clones --compare preds.jsonl verdicts.json

A verdicts file maps each id to true or false. Predictions for other tasks than the data set's are ignored.
"""

import argparse
import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from swe_eval.data.datasets import load_dataset
from swe_eval.data.predictions import Prediction
from swe_eval.data.rows import read_rows
from swe_eval.grading.evaluator import Evaluator, Settings
from swe_eval.grading.verdict import Verdict
from swe_eval.parallel import default_workers, run_all

IDLE_PATCH = b"--- /dev/null\n+++ b/an-idle-note.txt\n@@ -0,0 +1 @@\n+This changes nothing.\n"
PARTS = ("gold", "idle", "compare")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dataset")
    parser.add_argument("--repos", type=Path)
    parser.add_argument("--compare", nargs=2, type=Path, action="append", default=[], metavar="FILE")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("-j", "--workers", type=int, default=default_workers())
    return parser.parse_args()


def show(title: str, verdicts: Mapping[str, Verdict], surprises: list[str]) -> None:
    counts = Counter(verdict.reason or verdict.outcome for verdict in verdicts.values())
    print(f"{title}: {len(verdicts) - len(surprises)} of {len(verdicts)} as expected; {dict(counts)}")
    for name in sorted(surprises):
        verdict = verdicts[name]
        print(f"  {name}: {verdict.reason or verdict.outcome} {verdict.first_failure or ''} {verdict.detail}")


def main() -> None:
    flags = options()
    tasks, evaluator = load_dataset(flags.dataset).tasks, Evaluator(Settings(repos=flags.repos))

    def grade(patches: Mapping[str, bytes]) -> dict[str, Verdict]:
        return dict(run_all(lambda name: evaluator.grade(tasks[name], patches[name]), patches, flags.workers))

    gold = grade({name: task.patch for name, task in tasks.items()})
    gradable = {name: tasks[name] for name in tasks if gold[name].outcome in ("resolved", "unresolved")}
    if "gold" in flags.parts:
        show("gold", gold, [name for name in gold if not gold[name].resolved])
    if "idle" in flags.parts:
        idle = grade(dict.fromkeys(gradable, IDLE_PATCH))
        show("idle patch", idle, [name for name in idle if idle[name].outcome != "unresolved"])
    for predictions, published in flags.compare if "compare" in flags.parts else ():
        theirs = json.loads(published.read_bytes())
        read = (row.parse(Prediction) for row in read_rows(predictions))
        patches = {each.instance_id: each.model_patch for each in read}
        ours = grade({name: patches[name] for name in gradable if name in patches and name in theirs})
        show(predictions.stem, ours, [name for name in ours if ours[name].resolved != theirs[name]])


if __name__ == "__main__":
    main()
