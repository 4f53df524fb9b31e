import pytest

from wherry import InputError
from wherry.runtime.limits import require_memory

GB = 10**9
V1_UNLIMITED = 9223372036854771712
JOB = "slurm/uid_1/job_7"
LAYOUTS = {
    "v2 container": ("0::/", [("/", "unified", "cgroup2")], {"unified/memory.max": GB}),
    "v2 nested": (
        f"0::/{JOB}/step_0/task_0",
        [("/", "unified", "cgroup2")],
        {
            f"unified/{JOB}/step_0/task_0/memory.max": "max",
            f"unified/{JOB}/step_0/memory.max": 2 * GB,
            f"unified/{JOB}/memory.max": GB,
            "unified/slurm/uid_1/job_8/memory.max": 1000,
        },
    ),
    "v1 nested beside v2": (
        f"5:cpu,cpuacct:/other\n4:memory:/{JOB}/step_0\n0::/",
        [("/", "cpu", "cgroup"), ("/", "memory", "cgroup"), ("/", "unified", "cgroup2")],
        {
            f"memory/{JOB}/step_0/memory.limit_in_bytes": V1_UNLIMITED,
            f"memory/{JOB}/memory.limit_in_bytes": GB,
            "memory/other/memory.limit_in_bytes": 1000,
        },
    ),
    "v1 container": ("4:memory:/docker/a", [("/docker/a", "memory", "cgroup")], {"memory/memory.limit_in_bytes": GB}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_least_limit_of_the_group_and_those_above_it_holds(layout, tmp_path, monkeypatch):
    memberships, mounts, limits = LAYOUTS[layout]
    lines = [f"30 24 0:26 {root} {tmp_path / name} rw shared:4 - {kind} cgroup rw" for root, name, kind in mounts]
    (tmp_path / "mountinfo").write_text("\n".join(["24 1 8:1 / / rw - ext4 /dev/sda1 rw", *lines]))
    (tmp_path / "cgroup").write_text(f"{memberships}\n")
    for name, limit in limits.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    monkeypatch.setattr("wherry.runtime.limits._PROCESS", tmp_path)
    require_memory(0.9 * GB, "The job", "")
    with pytest.raises(InputError, match=r"needs about 1\.1 GB, and there are 1\.0"):
        require_memory(1.1 * GB, "The job", "")


def test_without_control_groups_the_machines_memory_holds(tmp_path, monkeypatch):
    monkeypatch.setattr("wherry.runtime.limits._PROCESS", tmp_path / "absent")
    require_memory(1.1 * GB, "The job", "")
    with pytest.raises(InputError, match="needs about"):
        require_memory(10**6 * GB, "The job", "")
