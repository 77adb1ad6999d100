"""An emulated machine of 2 sockets, and test cases whose commands run in it.

Its kernel, placement and page tables are real, but its times mean nothing. Python stays on the
host, since it is slow under emulation: a case sends shell commands, and reads what they left.
"""

import atexit
import collections
import itertools
import json
import os
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import image

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
import harness  # noqa: E402

BUILD = harness.BUILD.resolve()
QEMU = "qemu-system-x86_64"
NODES = [{0, 1, 2, 3}, {4, 5, 6, 7}]  # one to a socket, of 1 GiB each
ALL_CPUS = set(range(8))
CORES = [{0, 1}, {2, 3}, {4, 5}, {6, 7}]
SAVE = "--no-html --keep-command --profile p.ifp"
# Saves every candidate's lines, whether or not a trial ends in time.
PLAN = f"inferprof tune --budget 1 {SAVE} -- team 0 || test -e p.ifp"
PATIENCE_S = 300  # for one command

Candidate = collections.namedtuple("Candidate", "name threads cpus memory numa_nodes wait line")


def cpu_set(text):
    """The CPUs of a list such as 0-2,5."""
    ranges = (part.split("-") for part in text.strip().split(",") if part)
    return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}


def accounts(text):
    """What `team` printed: the threads of each process, both in the order of their starts."""
    threads = [json.loads(line) for line in text.splitlines() if line.startswith('{"pid"')]
    threads.sort(key=lambda thread: (thread["pid"], thread["number"]))
    return [list(team) for _, team in itertools.groupby(threads, lambda thread: thread["pid"])]


def findings(report):
    return {row["id"]: row for row in report["findings"]}


def host_folders():
    """Those that the guest sees, read-only and at the same paths."""
    folders = {harness.SOURCE, BUILD}
    if os.path.isdir(llama := os.environ.get("INFERPROF_TEST_LLAMA", "")):
        folders.add(Path(llama).parent)  # with its lib/
    folders.update(
        map(Path, filter(None, os.environ.get("INFERPROF_GUEST_FOLDERS", "").split(":")))
    )
    return sorted(folder for folder in folders if folders.isdisjoint(folder.parents))


class Machine:
    """The guest, from its boot until this program ends. What it writes to its disk is lost."""

    def __init__(self):
        self.exchange = Path(tempfile.mkdtemp(prefix="inferprof-guest-"))
        self.exchange.chmod(0o755)
        self.numbers = itertools.count()
        shutil.copy(Path(__file__).with_name("boot.sh"), self.exchange)
        folders = {f"host{i}": folder for i, folder in enumerate(host_folders())}
        (self.exchange / "folders").write_text("".join(f"{t} {f}\n" for t, f in folders.items()))

        def escaped(path):
            return str(path).replace(",", ",,")

        def shared(tag, folder):
            return (
                f"local,mount_tag={tag},path={escaped(folder)},security_model=none,multidevs=remap"
            )

        words = [
            *(QEMU, "-nodefaults", "-no-reboot", "-display", "none", "-nic", "none"),
            *("-accel", "tcg,thread=multi", "-cpu", "max,vendor=GenuineIntel"),
            *("-smp", "8,sockets=2,cores=2,threads=2", "-m", "2G"),
            *("-kernel", image.FOLDER / "kernel", "-initrd", image.FOLDER / "initramfs"),
            *("-append", "console=ttyS0 quiet panic=-1 mitigations=off nowatchdog no_timer_check"),
            *("-drive", f"file={escaped(image.FOLDER / 'disk')},format=raw,if=virtio,snapshot=on"),
            *("-serial", f"file:{self.exchange / 'console'}"),
            *("-chardev", "stdio,id=commands", "-device", "virtio-serial"),
            *("-device", "virtserialport,chardev=commands"),
            *("-virtfs", shared("exchange", self.exchange)),
        ]
        for node, cpus in enumerate(NODES):
            words += ["-object", f"memory-backend-ram,id=node{node},size=1G"]
            words += ["-numa", f"node,memdev=node{node},cpus={min(cpus)}-{max(cpus)}"]
        for tag, folder in folders.items():
            words += ["-virtfs", shared(tag, folder) + ",readonly=on"]
        # qemu ends with us, even if we are killed.
        self.qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        atexit.register(self.stop)
        self.await_status("booting")

    def stop(self):
        with self.qemu:
            self.qemu.kill()
        shutil.rmtree(self.exchange, ignore_errors=True)

    def await_status(self, task):
        answered = select.select([self.qemu.stdout], [], [], PATIENCE_S)[0]
        if answered and (line := self.qemu.stdout.readline()):
            return int(line)
        self.qemu.kill()
        self.qemu.wait()
        console = self.exchange / "console"
        said = console.read_text(errors="replace")[-4000:] if console.exists() else ""
        raise RuntimeError(f"the guest {'ended' if answered else 'hung'} at: {task}\n{said}")

    def run(self, script, folder="/home/user", env=None, root=False, enter=()):
        """Runs a shell script as the ordinary user, or as root. What it puts in the background
        goes on. PATH has the build's programs and `team`. `enter` is a command that runs as root
        and then runs its arguments, as a container's runtime does."""
        variables = {
            "HOME": "/home/user",
            "PATH": f"{BUILD}:{BUILD}/tests/guest:/usr/bin:/bin:/usr/sbin:/sbin",
            "INFERPROF_CEILING_SECONDS": "0",
            **(env or {}),
        }
        user = [] if root else ["setpriv", "--reuid=1000", "--regid=1000", "--clear-groups"]
        lines = [
            f"cd {shlex.quote(str(folder))} || exit",
            *(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
            f"exec {shlex.join([*enter, *user, 'sh', '-c', script])}\n",
        ]
        base = self.exchange / str(next(self.numbers))
        base.with_suffix(".sh").write_text("\n".join(lines))
        self.qemu.stdin.write(f"{base.name}\n".encode())
        status = self.await_status(script)
        printed = (base.with_suffix(end).read_text(errors="replace") for end in (".out", ".err"))
        return subprocess.CompletedProcess(script, status, *printed)


running = None


def guest():
    """All cases share one guest, which is booted again only if it has ended."""
    global running
    if running is None or running.qemu.poll() is not None:
        running = Machine()
    return running


class GuestCase(harness.Case):
    """`shell` and `launch` run in a scratch folder of the guest, and Case's methods on the host."""

    def setUp(self):
        super().setUp()
        self.guest_folder = f"/tmp/{self.folder.name}"
        self.assertEqual(guest().run(f"mkdir {self.guest_folder}").returncode, 0)
        self.addCleanup(lambda: guest().run(f"rm -r {self.guest_folder}", root=True))

    def shell(self, script, status=0, **options):
        done = guest().run(script, folder=self.guest_folder, **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{script}\n{done.stdout}{done.stderr}")
        return done

    def fetch(self, name):
        """Copies a file or folder from the guest's scratch folder to the host's."""
        self.shell(f"cp -r {shlex.quote(name)} /exchange/fetched", root=True)
        shutil.rmtree(self.folder / name, ignore_errors=True)
        return Path(shutil.move(guest().exchange / "fetched", self.folder / name))

    def send(self, name):
        """Copies a file from the host's scratch folder to the guest's."""
        shutil.copy(self.folder / name, guest().exchange / "sent")
        self.shell(f"cp /exchange/sent {shlex.quote(name)}")

    def report(self, name=harness.Case.PROFILE):
        """The report of a profile that is in the guest."""
        return json.loads(self.inferprof("report", self.fetch(name), "--format", "json").stdout)

    def launch(self, script, **options):
        """Runs a script that saves p.ifp; returns that profile's report."""
        self.shell(f"rm -f {self.PROFILE}; {script}", **options)
        return self.report()

    def record(self, command, under="", **options):
        """Records a command; returns the report, and the accounts of the teams that it ran."""
        done = self.shell(f"rm -f p.ifp; {under} inferprof record {SAVE} -- {command}", **options)
        return self.report(), accounts(done.stdout)

    def saved_candidates(self, kind):
        """Those of a tuning, each with its launch line of this kind."""
        self.fetch(self.PROFILE)
        keys = ("name", "threads", "cpus", "memory", "numa_nodes", "wait", kind)
        rows = self.query(f"SELECT {', '.join(keys)} FROM candidates ORDER BY id")
        return [Candidate(*row) for row in rows]

    def assert_placed(self, team, candidate, allowed):
        """`allowed` is the mask that an unpinned thread should have."""
        pinned = [[int(cpu)] for cpu in candidate.cpus.split(",")] if candidate.cpus else None
        self.assertEqual(
            [(row["mask"], row["memory"], row["node_mask"], row["wait"]) for row in team],
            [
                (
                    mask,
                    candidate.memory or "default",
                    sum(1 << node for node in cpu_set(candidate.numa_nodes or "")),
                    candidate.wait or "default",
                )
                for mask in pinned or [sorted(allowed)] * candidate.threads
            ],
            candidate.line,
        )

    def container(self, *levels, own_namespace=True):
        """Makes nested cgroups, each given as a dict of its files. Returns `enter` for the last."""
        path, lines = "/sys/fs/cgroup", []
        for files in levels:
            lines.append(f"echo +cpu +cpuset +memory >{path}/cgroup.subtree_control")
            path += f"/{self.folder.name}-{next(guest().numbers)}"
            lines += [
                f"mkdir {path}",
                *(f"echo {value} >{path}/{name}" for name, value in files.items()),
            ]
        self.shell(" && ".join(lines), root=True)
        self.cgroup = Path(path)
        enter = ["sh", "-ec", f'echo $$ >{path}/cgroup.procs; exec "$@"', "sh"]
        if own_namespace:
            mount = 'umount /sys/fs/cgroup; mount -t cgroup2 -o ro cgroup /sys/fs/cgroup; exec "$@"'
            enter += ["unshare", "--cgroup", "--mount", "sh", "-ec", mount, "sh"]
        return enter
