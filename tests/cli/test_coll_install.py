"""coll install, on local repositories. Builds are shell lines, but for the example's."""

import http.server
import json
import os
import shutil
import subprocess
import threading
import time
import unittest

from harness import PROGRAM, SOURCE, Case, main
from hosts import mpirun

TABLE = """# Collective test starting: all_reduce_perf
#                                      out-of-place                  in-place
#   size  count   type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong
#    (B) (elements)                  (us) (GB/s) (GB/s)         (us) (GB/s) (GB/s)
 1048576 262144  float    sum    -1 104.9  10.00  15.00      0 104.9  10.00  15.00      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 15
"""


class AsksForLogin(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(401)
        self.send_header("WWW-Authenticate", 'Basic realm="test"')
        self.end_headers()

    def log_message(self, *_):
        pass


@unittest.skipUnless(shutil.which("git"), "needs git")
class Install(Case):
    def setUp(self):
        super().setUp()
        self.environment = {k: v for k, v in self.environment.items() if not k.startswith("GIT_")}
        self.environment.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1", LC_ALL="C")
        self.site = self.folder.resolve() / "café $(touch pasted) [1]"
        self.write("-repo/lib/version", "1")
        self.write("-repo/my tests/table", TABLE)
        self.git("init", "-q")
        self.git("checkout", "-qb", "trunk")
        self.git("config", "uploadpack.allowFilter", "true")
        self.commit()
        self.library = {"name": "rccl", "repository": "-repo", "folder": "lib"}
        self.library.update(build="mkdir lib; cp version lib/librccl.so", expect="lib/librccl.so")
        self.tests = {"name": "my-tests", "repository": "-repo", "folder": "./my tests/"}
        self.tests.update(build="env >made", expect=["made"])
        self.config = {"directory": "stack", "components": [self.tests]}
        self.current = self.site / "stack/my-tests/current"

    def write(self, name, text=""):
        path = self.site / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return path

    def git(self, *words):
        settings = ["-c", "maintenance.auto=false"]
        settings += ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        return self.execute("git", "-C", self.site / "-repo", *settings, *words).stdout.strip()

    def commit(self):
        self.git("add", ".")
        self.git("commit", "-qm", "change")
        return self.git("rev-parse", "HEAD")

    def save(self):
        return self.write("c.json", json.dumps(self.config))

    def install(self, *words, **options):
        done = self.inferprof("coll", "install", self.save(), "--json", *words, **options)
        return json.loads(done.stdout)

    def actions(self, *words):
        return [(c["action"], c["reason"]) for c in self.install(*words)["components"]]

    def start(self):
        words = [PROGRAM, "coll", "install", self.save(), "--json"]
        pipe = subprocess.PIPE
        run = subprocess.Popen(words, env=self.environment, stdout=pipe, stderr=pipe, text=True)
        self.addCleanup(run.communicate)
        self.addCleanup(run.kill)
        return run

    def wait_for(self, path):
        deadline = time.monotonic() + 120
        while not path.exists():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def variables(self):
        lines = (self.current / "made").read_text().splitlines()
        return dict(line.split("=", 1) for line in lines if "=" in line)

    def builds(self, name="my-tests"):
        return list((self.site / "stack" / name).glob("build-*"))

    def tree(self):
        paths = [path for path in self.site.rglob("*") if path.name != "c.json"]
        return {path: path.lstat().st_mtime_ns for path in paths}

    def refused(self, *parts):
        before = self.tree()
        error = self.install(status=2)["error"]
        for part in parts:
            self.assertIn(part, error)
        self.assertEqual(self.tree(), before)

    def test_against_a_system_library_then_reused(self):
        library = self.write("rocm/lib/librccl.so.1")
        compiler = self.write("rocm/llvm/bin/amdclang++")
        self.write("mpi/include/mpi.h")
        self.write("mpi/bin/mpirun", "#!/bin/sh\necho 'mpirun (Some MPI) 9.1'")
        self.config.update(rocm="rocm", mpi="mpi", compiler="amdclang++", environment={"A": "b c"})
        before = self.tree()
        self.assertEqual(self.actions("--dry-run"), [("would build", "there is no finished build")])
        self.assertEqual(self.tree(), before)

        report = self.install()
        self.assertEqual(report["mpi_version"], "mpirun (Some MPI) 9.1")
        self.assertEqual(report["components"][0]["commit"], self.git("rev-parse", "HEAD"))
        expected = {"MPI": 1, "MPI_HOME": self.site / "mpi", "HIPCC": compiler, "A": "b c"}
        expected.update(ROCM_PATH=self.site / "rocm", NCCL_HOME=self.site / "rocm")
        expected.update(CUSTOM_RCCL_LIB=library, INFERPROF_COMPILER=compiler)
        for name, value in expected.items():
            self.assertEqual(self.variables()[name], str(value))
        self.assertEqual(sorted(os.listdir(self.current / "..")), [".git", "my tests"])
        self.assertTrue((self.current / "../.git/shallow").exists())
        self.assertEqual(list(self.folder.rglob("pasted")), [])

        before = self.tree()
        self.assertEqual(self.actions(), [("reused", None)])
        self.assertEqual(self.tree(), before)
        for file, what in (library, "the collective library"), (compiler, "the compiler"):
            os.utime(file, (1, 1))
            self.assertEqual(self.actions(), [("built", f"{what} changed")])
        (self.current / "made").unlink()
        self.assertEqual(self.actions("-n"), [("would build", "made is missing")])

        self.write("mpi/bin/mpirun", "#!/bin/sh\nexit 3")
        self.failed("--version failed with exit status 3")
        (self.site / "mpi/include/mpi.h").unlink()
        self.refused("has no include/mpi.h")

    def test_against_cuda(self):
        library = self.write("cuda/targets/x86_64-linux/lib/libnccl.so.2")
        compiler = self.write("cuda/bin/nvcc")
        for name in "HIPCC", "ROCM_PATH", "CUSTOM_RCCL_LIB", "LD_LIBRARY_PATH":
            self.environment.pop(name, None)
        self.config.update(cuda="cuda", compiler="nvcc")
        self.install()
        variables = self.variables()
        expected = {"CUDA_HOME": self.site / "cuda", "NVCC": compiler, "INFERPROF_LIBRARY": library}
        expected.update(NCCL_HOME=library.parent.parent, LD_LIBRARY_PATH=library.parent)
        for name, value in expected.items():
            self.assertEqual(variables[name], str(value))
        self.assertEqual(variables.keys() & {"HIPCC", "ROCM_PATH", "CUSTOM_RCCL_LIB"}, set())
        self.assertTrue(variables["PATH"].startswith(f"{compiler.parent}:"))
        shutil.copytree(self.site / "cuda", self.site / "newer")
        self.config["cuda"] = "newer"
        self.assertEqual(self.actions("-n"), [("would build", "CUDA changed")])
        self.config["rocm"] = "cuda"
        self.refused("exclude each other")

    def failed(self, part):
        report = self.install(status=1)
        self.assertIn(part, report["error"])
        return report

    def test_against_a_library_built_first(self):
        self.config.update(components=[self.library, self.tests])
        self.config.update(library={"name": "rccl", "component": "rccl"})
        self.tests["build"] = 'cp "$NCCL_HOME/lib/librccl.so" made; ln -s "$INFERPROF_LIBRARY" used'
        self.install()
        self.assertEqual(self.actions(), [("reused", None)] * 2)

        self.write("-repo/lib/version", "2")
        self.library["ref"] = self.commit()
        self.tests["expect"] = ["absent"]
        self.failed("made no absent")
        self.assertEqual((self.current / "used").read_text(), "1")
        self.tests["expect"] = ["made"]
        changed = ("built", "the collective library changed")
        self.assertEqual(self.actions(), [("reused", None), changed])
        self.assertEqual((self.current / "made").read_text(), "2")
        self.assertEqual((len(self.builds()), len(self.builds("rccl"))), (1, 1))

    def test_a_prebuilt_copy_is_used_if_whole(self):
        self.library["prebuilt"] = "ready"
        self.tests["needs"] = ["rccl"]
        self.config["components"] = [self.library, self.tests]
        self.assertEqual(self.actions("-n")[0][0], "would build")
        self.write("ready/lib/librccl.so")
        self.assertEqual(self.actions()[0], ("prebuilt", None))
        self.assertEqual(self.variables()["INFERPROF_DIR_RCCL"], str(self.site / "ready"))
        self.assertFalse((self.site / "stack/rccl").exists())
        self.write("ready/lib/librccl.so", "newer")
        self.assertEqual(self.actions("-n")[1][1], "a component that it needs changed")

    def test_refs(self):
        first = self.git("rev-parse", "HEAD")
        self.git("tag", "-am", "release", "v1")
        self.write("-repo/more")
        second = self.commit()
        for ref, commit in ("v1", first), (first[:9], first), ("trunk", second):
            self.tests["ref"] = ref
            self.assertEqual(self.install()["components"][0]["commit"], commit)
        self.write("-repo/yet more")
        third = self.commit()
        self.assertEqual(self.install("--rebuild")["components"][0]["commit"], third)
        self.tests["ref"] = "absent"
        self.assertIn("remote ref absent", self.failed("git fetch")["log_end"])

    def test_a_failed_build_shows_its_log_and_keeps_the_last_good_one(self):
        self.install()
        good = self.current.resolve()
        self.tests["build"] = "touch made; seq 100; printf 'oops\\033[2J'; (exit 7); true"
        errors = self.inferprof("coll", "install", self.save(), status=1).stderr
        self.assertIn("  | 100\n  | oops\\x1b[2J\n", errors)
        self.assertNotIn("  | 50\n", errors)
        log = errors.split("failed with exit status 7; the log is ")[1].strip()
        self.assertIn("\n50\n", (self.site / log).read_text())
        self.tests.update(build="touch made; sleep 600", timeout_s=0.3)
        self.failed("time limit of 0.3 s")
        self.assertEqual(self.current.resolve(), good)
        self.assertEqual(len(self.builds()), 2)
        self.assertEqual(len(list((self.site / "stack/logs").iterdir())), 3)

    def test_a_second_run_waits_and_a_killed_build_does_not_count(self):
        self.environment["SITE"] = str(self.site)
        self.tests["build"] = 'touch made; if mkdir "$SITE/began"; then sleep 600; fi'
        first = self.start()
        self.wait_for(self.site / "began")
        second = self.start()
        self.assertIn("waiting for another run", second.stderr.readline())
        self.assertFalse(self.current.exists())
        first.kill()
        self.assertEqual(second.wait(120), 0)
        self.assertEqual(json.load(second.stdout)["components"][0]["action"], "built")
        self.assertEqual(len(self.builds()), 1)

    def test_only_our_own_folders_are_removed(self):
        precious = self.write("theirs/precious", "keep")
        self.tests["destination"] = "theirs"
        self.refused("holds other files", "theirs")
        del self.tests["destination"]
        self.config["environment"] = {"THEIRS": str(precious.parent)}
        self.tests["build"] = 'touch made; ln -s "$THEIRS" out'
        self.install()
        (old,) = self.builds()
        notes = self.write("stack/my-tests/build-mine/notes", "keep")
        self.write("theirs/.inferprof-build")
        (old.parent / "build-link").symlink_to(precious.parent)
        copy = shutil.copytree(old, f"{old}.good", symlinks=True)
        self.install("--rebuild")
        self.assertFalse(old.exists())
        self.assertTrue(os.path.exists(f"{copy}/clone/my tests/made"))
        self.assertEqual((precious.read_text(), notes.read_text()), ("keep", "keep"))

    def test_destinations_must_be_apart(self):
        self.config["components"] = [self.library, self.tests]
        (self.site / "alias").symlink_to(".")
        for destination in "stack/rccl/", "alias/stack/new/../rccl/in", "stack":
            self.tests["destination"] = destination
            self.refused("overlaps that of rccl")
        del self.tests["destination"]
        self.config["library"] = {"name": "rccl", "path": "stack/rccl/current"}
        self.refused("is inside the destination of rccl")

    def test_links_may_not_leave_the_clone(self):
        (self.site / "-repo/away").symlink_to(self.site)
        self.commit()
        self.tests["build"] = "ln -s ../../../../../c.json made"
        self.failed("leads out of the clone")
        self.tests.update(folder="away", build="touch made")
        self.failed("leads out of the clone")
        self.assertFalse((self.site / "made").exists())

    def test_mistakes_in_the_config(self):
        for key, value, message in (
            ("biuld", "make", 'components[0]: "biuld" is an unknown key'),
            ("timeout_s", "60", '"timeout_s" must be a number'),
            ("build", ["make"], '"build" must be text'),
            ("ref", "--upload-pack=x", '"ref" must be a branch'),
            ("repository", "-oX=y:z", "begins with a dash"),
            ("folder", "a/../..", '"folder" must stay inside'),
            ("expect", ["/bin/sh"], '"expect" must stay inside'),
            ("name", "../up", '"name" is needed'),
            ("needs", "my-tests", "no earlier component"),
        ):
            self.config["components"] = [{**self.tests, key: value}]
            self.refused("c.json", message)
        self.config.update(components=[self.tests], library={"name": "absentccl"})
        self.refused("found no libabsentccl.so")
        self.config.update(
            library={"name": "ccl", "component": self.tests["name"]}, directory="a:b"
        )
        self.refused("a:b", "colon")

    def test_logins_are_neither_shown_nor_saved(self):
        url = "https://me:hunter22@git.invalid/r"
        self.environment.update(GIT_CONFIG_COUNT="1", GIT_CONFIG_VALUE_0=url)
        self.environment.update(GIT_CONFIG_KEY_0=f"url.{self.site}/-repo.insteadOf")
        self.environment.update(GIT_TRACE="1", GIT_ALLOW_PROTOCOL="file")
        self.tests.update(repository=url, build=f"touch made; echo {url}")
        done = self.inferprof("coll", "install", self.save())
        self.assertIn("https://git.invalid/r", done.stdout)
        saved = [path.read_bytes() for path in (self.site / "stack").rglob("*") if path.is_file()]
        self.assertIn(b"\nhttps://REDACTED@git.invalid/r", b"".join(saved))
        self.assertNotIn(b"hunter22", b"".join(saved) + (done.stdout + done.stderr).encode())

    def test_git_asks_for_no_password(self):
        server = http.server.HTTPServer(("127.0.0.1", 0), AsksForLogin)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        asker = self.write("asker", '#!/bin/sh\ntouch "$0.ran"')
        self.environment.update(GIT_ASKPASS=str(asker), no_proxy="127.0.0.1")
        self.tests["repository"] = f"http://token123@127.0.0.1:{server.server_port}/r"
        report = self.failed("git fetch")
        self.assertNotIn("token123", json.dumps(report))
        self.assertFalse((self.site / "asker.ran").exists())

    def test_the_check_decides_the_exit_status(self):
        check = {"command": 'cat "$INFERPROF_DIR_MY_TESTS/table"', "expect": "1M=oops"}
        self.config["check"] = check
        self.refused("oops")
        self.config["check"] = {**check, "expect": "1M=15", "collective": "all_reduse"}
        self.refused("all_reduse")
        self.config["check"] = check
        check["expect"] = "1M=15"
        self.assertEqual(self.install()["check"]["outcome"], "passed")
        check["expect"] = "1M=20"
        failed = self.install("--junit", "j.xml", status=1)["check"]
        self.assertEqual((failed["outcome"], type(failed["report"])), ("failed", dict))
        self.assertIn("<failure", (self.folder / "j.xml").read_text())
        self.assertIsNone(self.install("--no-check")["check"])
        check.update(expect="1M=15", command=check["command"] + "; exit 3")
        self.failed("the benchmark failed with exit status 3")

    def test_the_example(self):
        launcher = mpirun(2)
        if launcher[0] not in ("/usr/bin/mpiexec", "/usr/bin/mpirun"):
            self.skipTest("the example's MPI is under /usr")
        self.execute(SOURCE / "examples/install/prepare.sh", "démo 1")
        path = self.folder / "démo 1/stack.json"
        config = json.loads(path.read_text())
        command = config["check"]["command"].replace("-n 2", " ".join(launcher[1:]))
        config["check"] = {"command": command, "timeout_s": 120}  # no speed is asked of a test
        path.write_text(json.dumps(config), encoding="utf-16")
        output = self.inferprof("coll", "install", path).stdout
        for line in "tinyccl: built", "tests: built", "check: passed":
            self.assertIn(line, output)


if __name__ == "__main__":
    main()
