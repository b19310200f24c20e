"""Each run is made exactly once, however Slurm starts the program."""

import shlex
import subprocess
import sys

import pytest

# What an `srun -n4 --pty` shell has, and passes on to every job that is submitted from it.
OF_PTY_SHELL = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "40000"}
RUNS = 12


def in_array(task, tasks):
    return {
        "SLURM_ARRAY_JOB_ID": "7",
        "SLURM_ARRAY_TASK_ID": str(task),
        "SLURM_ARRAY_TASK_COUNT": str(len(tasks)),
        "SLURM_ARRAY_TASK_MIN": str(min(tasks)),
        "SLURM_ARRAY_TASK_MAX": str(max(tasks)),
        "SLURM_ARRAY_TASK_STEP": "1",  # also for a list
    }


def count_stored_runs(desk):
    return len(list(desk.folder.glob("out/runs/*/result.json")))


@pytest.mark.parametrize("inherited", [{}, OF_PTY_SHELL])
@pytest.mark.parametrize("tasks", [(0, 1, 2, 3), (1, 3, 5, 7), (9, 1, 2, 3), (5, 100, 6, 99)])
def test_the_tasks_of_an_array_take_equal_parts(desk, tasks, inherited):
    desk.scenario(repeats=RUNS)
    for done, task in enumerate(tasks, 1):
        desk("run", "s.json", "--out", "out", env=inherited | in_array(task, tasks))
        assert count_stored_runs(desk) == done * RUNS // len(tasks)
    assert "Ran 0" in desk("run", "s.json", "--out", "out", env=inherited | in_array(tasks[1], tasks)).stderr
    desk("report", "out")


# Slurm's daemon is known by its name, and its step by its title.
DAEMON = """
import subprocess, sys
open("/proc/self/comm", "w").write("slurmstepd")
sys.exit(subprocess.call(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("step", "shell", "share"),
    [
        ("0", ["bash", "wrapper.sh"], 4),
        ("0", ["bash", "--norc", "-s"], 1),
        ("interactive", ["bash", "wrapper.sh"], 1),
        ("batch", ["bash", "wrapper.sh"], 1),
    ],
)
def test_a_task_of_a_step_takes_its_part_and_a_shell_takes_all(desk, step, shell, share):
    desk.scenario(repeats=RUNS)
    script = f"{shlex.quote(desk.program)} run s.json --out out\nexit $?\n"
    (desk / "wrapper.sh").write_text(script)
    daemon = [f"slurmstepd: [7.{step}]", "-c", DAEMON, *shell]
    variables = OF_PTY_SHELL | {"PATH": "/usr/bin:/bin", "PYTHONHOME": sys.base_prefix}
    subprocess.run(
        daemon, executable=sys.executable, cwd=desk.folder, env=variables, input=script, text=True, check=True
    )
    assert count_stored_runs(desk) == RUNS // share
