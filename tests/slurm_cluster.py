"""Runs a command beside a throw-away Slurm of one node: python slurm_cluster.py FOLDER COMMAND...

Start it inside new network and mount namespaces, so that it sees only loopback and leaves /etc/slurm alone.
"""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

NAMESPACES = ["unshare", "--net", "--mount"]
PROGRAMS = "slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare"


def settings(folder):
    node = socket.gethostname().partition(".")[0]
    return {
        "ClusterName": "test",
        "SlurmctldHost": f"{node}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={folder}/munge.socket",
        "StateSaveLocation": folder / "controller",
        "SlurmdSpoolDir": folder / "node",
        "SlurmctldPidFile": folder / "controller.pid",
        "SlurmdPidFile": folder / "node.pid",
        "JobCompType": "jobcomp/filetxt",
        "JobCompLoc": folder / "completed",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU_Memory",
        "SchedulerParameters": "batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        "MailProg": "/bin/true",
        "MinJobAge": 2,
        "NodeName": f"{node} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000",
        "PartitionName": "test Nodes=ALL Default=YES",
    }


def wait_until(ready, what):
    deadline = time.monotonic() + 30
    while not ready():
        if time.monotonic() > deadline:
            sys.exit(f"{what} did not start")
        time.sleep(0.1)


def main(folder, command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    # Name resolution wants an address other than 127.0.0.1 before it will use IPv4.
    subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
    (folder / "etc").mkdir()
    (folder / "etc/slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings(folder).items()))
    subprocess.run(["mount", "--bind", folder / "etc", "/etc/slurm"], check=True)
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(64))

    with ExitStack() as running, (folder / "daemons.log").open("w") as log:

        def start(*daemon):
            process = subprocess.Popen(daemon, stdout=log, stderr=log)
            running.callback(process.kill)

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        start("munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists, "munge")
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: subprocess.getoutput("timeout 1 sinfo --noheader --format %T") == "idle", "Slurm")
        return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
