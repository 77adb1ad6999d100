"""Several hosts on one machine, for MPI runs that cross rate-limited links.

    with Hosts(mbit_per_s=[400, 400, 100, 400]) as hosts:
        subprocess.run([*hosts.mpirun(), PROGRAM, ...], cwd=hosts.first_only)

Each host has its own network, host name and mounts, and the switch has a network of its own too.
These namespaces have no name: each is held by a process that ends when this one does. So runs
cannot collide, and the machine's own interfaces, routes and mounts never change.
"""

import contextlib
import functools
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from collections.abc import Sequence
from pathlib import Path

from harness import BUILD

SUBNET = "10.0.0"
TOOLS = ("ip", "tc", "unshare", "nsenter", "mount", "hostname")

# Like ssh, but it keeps the environment and the working folder.
REMOTE_SHELL = """#!/bin/sh
host=$1
shift
exec "${0%/*}/$host" sh -c "$*"
"""

# Holds namespaces until its input closes, as it does when its parent is killed. It then ends
# what runs in its network and removes the folder $0, but only if told that the network is new.
HOLDER = """
echo ready
read -r is_new || exit
read -r _
for process in /proc/[0-9]*; do
    if [ "$process" != /proc/$$ ] && [ "$process/ns/net" -ef /proc/$$/ns/net ]; then
        kill -9 "${process#/proc/}"
    fi
done 2>/dev/null
rm -rf "$0" 2>/dev/null
"""


@functools.cache
def launcher() -> tuple[str, bool]:
    """The mpirun of the MPI that the build uses, and whether that is Open MPI. Skips without."""
    program = (BUILD / "mpiexec-path").read_text()
    if not shutil.which(program):
        raise unittest.SkipTest("needs MPI")
    version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return program, "open-mpi.org" in version


def mpirun(ranks: int) -> list[str]:
    """The words that start unbound ranks, which may outnumber the CPUs."""
    program, is_open_mpi = launcher()
    words = [program, "-n", str(ranks)]
    if is_open_mpi:
        words += ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
        words += ["--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1"]
        # Containers may forbid one process to read another's memory.
        words += ["--mca", "btl_vader_single_copy_mechanism", "none"]
        words += ["--mca", "btl", "self,vader,tcp"]
    return words


class Hosts:
    """Raises unittest.SkipTest where hosts cannot be made. In a test: self.addCleanup(hosts.close).

    names       the host names: node0, node1...
    first_only  a folder that this process shares with the first host; every other host finds an
                empty one of its own in its place
    """

    def __init__(self, mbit_per_s: Sequence[float] = (400, 400, 400, 400)) -> None:
        """One host for each rate, which holds for either direction of its link to the switch."""
        if os.geteuid() != 0:
            raise unittest.SkipTest("needs root, to make network namespaces")
        for tool in TOOLS:
            if not shutil.which(tool, path=tool_path()):
                raise unittest.SkipTest(f"needs the program {tool}")
        self.names = [f"node{index}" for index in range(len(mbit_per_s))]
        self._holders: list[int] = []
        with contextlib.ExitStack() as self._undo:
            scratch = tempfile.TemporaryDirectory(prefix="inferprof-hosts-")
            self._folder = Path(self._undo.enter_context(scratch))
            self.first_only = self._folder / "first-only"
            self._build(mbit_per_s)
            self._undo = self._undo.pop_all()

    def __enter__(self) -> "Hosts":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends whatever still runs on the hosts, and removes them."""
        self._undo.close()

    def on(self, host: int) -> list[str]:
        """The words that run a command on one host."""
        return [str(self._folder / self.names[host])]

    def limit_memory(self, host: int, kib: int) -> None:
        """Makes a host say that it has this much available."""
        meminfo = self._folder / f"meminfo-{host}"
        meminfo.write_text(f"MemTotal: {kib} kB\nMemAvailable: {kib} kB\n")
        set_up(self._holders[host], f"mount --bind {shlex.quote(str(meminfo))} /proc/meminfo")

    def mpirun(self, ranks_per_host: int = 1) -> list[str]:
        """The words that start ranks on all hosts, from the first, which gets rank 0."""
        if not launcher()[1]:
            raise unittest.SkipTest("needs Open MPI")
        words = [*self.on(0), *mpirun(ranks_per_host * len(self.names))]
        words += ["--host", ",".join(f"{name}:{ranks_per_host}" for name in self.names)]
        for setting, value in {
            "plm_rsh_agent": str(self._folder / "remote-shell"),
            "plm_rsh_no_tree_spawn": "1",
            "orte_tmpdir_base": str(self._folder),
        }.items():
            words += ["--mca", setting, value]
        return words

    def _build(self, mbit_per_s: Sequence[float]) -> None:
        self.first_only.mkdir()
        addresses = [f"{SUBNET}.{index + 1}" for index in range(len(self.names))]
        lines = [f"{address} {name}\n" for address, name in zip(addresses, self.names)]
        (self._folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(lines))
        self._write_script("remote-shell", REMOTE_SHELL)

        switch = self._new_namespaces()
        set_up(switch, "ip link add switch up type bridge")
        for name, address, rate in zip(self.names, addresses, mbit_per_s):
            host = self._new_namespaces()
            self._holders.append(host)
            set_up(
                switch,
                f"ip link add {name} up master switch type veth peer name eth0 netns {host}",
                limit_rate(name, rate),
            )
            own_folders = ["/dev/shm"] + [str(self.first_only)] * (name != self.names[0])
            set_up(
                host,
                f"hostname {name}",
                f"mount --bind {shlex.quote(str(self._folder / 'hosts'))} /etc/hosts",
                *(f"mount -t tmpfs tmpfs {shlex.quote(folder)}" for folder in own_folders),
                f"ip address add {address}/24 dev eth0",
                "ip link set eth0 up",
                "ip link set lo up",
                limit_rate("eth0", rate),
            )
            enter = shlex.join(inside(host))
            self._write_script(name, f'#!/bin/sh\nexec {enter} env --chdir="$PWD" "$@"\n')

    def _write_script(self, name: str, text: str) -> None:
        (self._folder / name).write_text(text)
        (self._folder / name).chmod(0o700)

    def _new_namespaces(self) -> int:
        """Returns the process that holds them."""
        words = ["unshare", "--net", "--uts", "--mount", "--propagation", "private"]
        holder = subprocess.Popen(
            [*words, "sh", "-c", HOLDER, str(self._folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,  # it must outlive Ctrl-C, to clean up
        )
        self._undo.enter_context(holder)
        assert holder.stdin and holder.stdout
        answer = holder.stdout.readline().strip()
        if answer != "ready":
            raise unittest.SkipTest(f"needs namespaces: {answer}")
        if network_of(holder.pid) in (None, network_of(os.getpid())):
            raise unittest.SkipTest("needs namespaces: unshare made none")
        print("new", file=holder.stdin, flush=True)
        return holder.pid


def tool_path() -> str:
    return os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"


def inside(holder: int) -> list[str]:
    return ["nsenter", "--target", str(holder), "--net", "--uts", "--mount"]


def set_up(holder: int, *lines: str) -> None:
    done = subprocess.run(
        [*inside(holder), "sh", "-ec", "\n".join(lines)],
        env={**os.environ, "PATH": tool_path()},
        capture_output=True,
        text=True,
    )
    if done.returncode != 0:
        raise unittest.SkipTest(f"needs veth, bridges, tc and mounts: {done.stderr.strip()}")


def limit_rate(device: str, mbit_per_s: float) -> str:
    # The bucket holds 4 ms of traffic, so that a late timer on a busy machine loses no bandwidth.
    burst_bytes = max(int(mbit_per_s * 1e6 / 8 * 0.004), 1 << 17)
    bucket = f"rate {mbit_per_s}mbit burst {burst_bytes} latency 100ms"
    return f"tc qdisc add dev {device} root tbf {bucket}"


def network_of(pid: int) -> "str | None":
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/net")
    return None
