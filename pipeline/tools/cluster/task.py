"""One task of a job array, on its node: run the stage, and requeue it before the time limit."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

WARNING_SIGNAL = signal.SIGUSR2
MOST_RESTARTS = 100  # ends a job whose time limit is too short for it to get anywhere


def main(tasks_file: Path) -> int:
    index = os.environ["SLURM_ARRAY_TASK_ID"]
    task = json.loads(tasks_file.read_bytes())[int(index)]
    restarts = int(os.environ.get("SLURM_RESTART_COUNT", 0))
    print(f"{task['name']} on {os.uname().nodename}, start {restarts + 1}", flush=True)
    stage = subprocess.Popen(["/bin/sh", "-c", task["command"]], env=os.environ | task["variables"])
    received = set()

    def stop(number: int, frame: object) -> None:
        received.add(number)
        stage.terminate()  # on which it saves

    for number in (WARNING_SIGNAL, signal.SIGTERM):
        signal.signal(number, stop)
    status = stage.wait()
    # After SIGTERM it is SLURM that decides: it requeues a pre-empted job, but not a cancelled one.
    if not status or received != {WARNING_SIGNAL}:
        return 128 - status if status < 0 else status
    if restarts >= MOST_RESTARTS:
        sys.exit(f"simmt: the job has been restarted {restarts} times. Give a longer --time.")
    print("The time limit is near, so the job is requeued.", flush=True)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    subprocess.run(["scontrol", "requeue", f"{os.environ['SLURM_ARRAY_JOB_ID']}_{index}"])
    # SLURM ends this process. If it refused, the job times out and is submitted anew.
    while True:
        signal.pause()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
