"""Running the command line as a user does."""

import json
import subprocess
import sys


def start(*arguments, cwd, module="swe_eval", **options):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=cwd, text=True, **(pipes | options))


def swe_eval(*arguments, cwd, status=0, typed="", **options):
    """The finished command, which must exit with `status` and show no traceback of its own."""
    process = start(*arguments, cwd=cwd, **options)
    out, err = process.communicate(typed)
    assert process.returncode == status, out + err
    assert "Traceback" not in err
    return subprocess.CompletedProcess(arguments, status, out, err)


def write_rows(path, rows):
    rows = (row.model_dump() if hasattr(row, "model_dump") else row for row in rows)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def prediction(instance_id, patch, model="org/agent", **more):
    return {"instance_id": instance_id, "model_name_or_path": model, "model_patch": patch.decode(), **more}
