"""An installation that was moved, the Debian package, and other projects that use the libraries."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import harness
from harness import BUILD, CPUS, SANITIZED, SOURCE, TINY

CONSUMER = SOURCE / "tests/workflows/api/consumer"
HEADERS = {"inferprof": ("error.h", "region.h", "results.h"), "inferprof-engine": ("llm.h",)}
JOB = ("run", "-m", TINY, "-p", "hello", "-n", 4, "-t", 1, "--ignore-eos", "--profile", "p.ifp")
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")


def cached(build, name):
    found = re.search(rf"^{name}:\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M)
    return found and found[1]


CMAKE = cached(BUILD, "CMAKE_COMMAND")


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            raise unittest.SkipTest(f"needs {program}")


@unittest.skipIf(SANITIZED, "a sanitized build is not for installing")
class Case(harness.Case):
    def check_main_job(self, *program, **options):
        self.execute(*program, *JOB, "--html", "p.html", **options)
        self.assertIn("</html>", (self.folder / "p.html").read_text())
        done = self.execute(*program, "report", "p.ifp", "--format", "json", **options)
        self.assertIn("qkv", [row["name"] for row in json.loads(done.stdout)["kernels"]])

    def check_reader(self, reader):
        self.inferprof("record", "--no-html", "--profile", "marks.ifp", "--", reader)
        self.assertEqual(self.execute(reader, "marks.ifp").stdout, "decode 7\n")

    def check_embedder(self, embedder):
        self.assertGreater(len(self.execute(embedder, TINY, "hello").stdout), 10)


class Moved(Case):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="inferprof-test-")
        cls.addClassCleanup(scratch.cleanup)
        os.chmod(scratch.name, 0o755)
        cls.prefix = Path(scratch.name, "moved here")
        cls.program = cls.prefix / "bin/inferprof"
        cls.libraries = cls.prefix / cached(BUILD, "CMAKE_INSTALL_LIBDIR")

    def setUp(self):
        super().setUp()
        if not self.prefix.exists():
            # Naming the one component keeps the manifest of the user's own installation.
            words = (CMAKE, "--install", BUILD, "--prefix", "/a", "--component", "Unspecified")
            self.execute(*words, umask=0o022, env={"DESTDIR": str(self.folder)})
            (self.folder / "a").rename(self.prefix)

    def test_an_ordinary_user_runs_the_main_job_through_a_link_on_the_path(self):
        self.folder.chmod(0o777)
        (self.folder / "inferprof").symlink_to(self.program)
        user = NOBODY if os.geteuid() == 0 else ()
        if user and subprocess.run([*user, "test", "-x", self.program]).returncode:
            self.skipTest("another user cannot reach the scratch folder")
        self.check_main_job(*user, "env", f"PATH={self.folder}:/usr/bin:/bin", "inferprof")

    def test_the_preload_library_is_found(self):
        words = (self.program, "record", "--no-html", "--", "cat", "/proc/self/maps")
        maps = self.execute(*words, preexec_fn=harness.deny_perf).stdout
        self.assertIn(f"{self.prefix}/libexec/inferprof/libinferprof-preload.so", maps)
        self.assertIn(f"{self.prefix}/libexec/inferprof/libinferprof-ggml.so", maps)

    def test_the_python_package_finds_the_library(self):
        code = "import inferprof; print(open('/proc/self/maps').read())"
        words = (self.program, "record", "--no-html", "--", sys.executable, "-Bc", code)
        maps = self.execute(*words, env={"PYTHONPATH": str(SOURCE / "workflows/api/python")}).stdout
        self.assertIn(f"{self.libraries}/libinferprof.so", maps)

    def test_the_mpi_helpers_are_there(self):
        built = {path.name for path in BUILD.glob("inferprof-*") if os.access(path, os.X_OK)}
        for name in built & {"inferprof-coll", "inferprof-mpi"}:
            self.assertTrue(os.access(self.prefix / "libexec/inferprof" / name, os.X_OK), name)

    def test_the_cuda_module_runs_on_the_stand_in(self):
        driver = harness.outside("INFERPROF_TEST_CUDA")
        env = {"LD_LIBRARY_PATH": str(driver), "CUDA_VISIBLE_DEVICES": "0"}
        words = ("bench", "-m", TINY, "-p", 0, "-n", 2, "-r", 1, "--no-warmup", "-o", "jsonl")
        done = self.execute(self.program, *words, "-dev", "cuda", "--no-html", env=env)
        self.assertEqual(json.loads(done.stdout)["backends"], "CUDA")

    def test_nothing_names_the_source_or_the_build(self):
        # nvcc cannot shorten the file names that it keeps for compute-sanitizer.
        kernels = os.fsencode(SOURCE / "core/cuda/kernels")
        for file in self.prefix.rglob("*"):
            if file.is_file() and not file.is_relative_to(self.prefix / "share/doc"):
                content = file.read_bytes().replace(kernels, b"")
                for folder in (SOURCE, BUILD):
                    whole = rb"(?<![\w.}/-])" + re.escape(os.fsencode(folder)) + rb"[/\0]"
                    if os.fsencode(folder) in content:
                        self.assertIsNone(re.search(whole, content), file)

    def test_the_manual_is_there(self):
        for name, text in (
            ("man/man1/inferprof.1", ".TH"),
            ("bash-completion/completions/inferprof", "complete "),
            ("doc/inferprof/LICENSE", "MIT"),
            ("doc/inferprof/docs/api.md", "ifp_region_begin"),
        ):
            self.assertIn(text, (self.prefix / "share" / name).read_text())

    def test_each_header_compiles_alone(self):
        require("c++")
        headers = sorted((self.prefix / "include/inferprof").iterdir())
        self.assertEqual({path.name for path in headers}, set().union(*HEADERS.values()))
        for compiler in (("cc", "-std=c11", "-xc"), ("c++", "-std=c++11", "-xc++")):
            self.execute(*compiler, *STRICT, "-fsyntax-only", f"-I{self.prefix}/include", *headers)

    def test_libraries_export_what_their_headers_declare(self):
        require("c++")
        for library, headers in HEADERS.items():
            file = self.libraries / f"lib{library}.so.0"
            includes = "".join(f"#include <inferprof/{header}>\n" for header in headers)
            compiler = ("c++", f"-I{self.prefix}/include", "-xc++", "-")
            code = self.execute(*compiler, "-E", input=includes).stdout
            declared = set(re.findall(r"^(?!typedef).*\b(ifp_\w+)\(", code, re.M))
            symbols = self.execute("nm", "-D", "--defined-only", file).stdout
            exported = dict(re.findall(r" [^A] (\w+)(\S*)$", symbols, re.M))
            self.assertEqual(set(exported), declared)
            self.assertTrue(all(node.startswith("@@INFERPROF_") for node in exported.values()))
            # It links only if each of them is extern "C".
            uses = "".join(f"auto use_{name} = {name};\n" for name in declared)
            self.execute(*compiler, "-xnone", file, input=includes + uses + "int main() {}")

    def test_libinferprof_brings_neither_openmp_nor_mpi(self):
        needed = self.execute("ldd", self.libraries / "libinferprof.so").stdout
        self.assertIn("libsqlite3", needed)
        self.assertNotRegex(needed, r"lib(g?omp|mpi)")

    def test_find_package(self):
        self.execute(CMAKE, "-S", CONSUMER, "-B", "b", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.assertIn(str(self.prefix), cached(self.folder / "b", "inferprof_DIR"))
        self.execute(CMAKE, "--build", "b", "--target", "read", "embed")
        self.check_reader("b/read")
        self.check_embedder("b/embed")

    def test_pkg_config(self):
        (self.folder / "libraries").symlink_to(self.libraries)  # pkg-config mangles spaces
        self.environment["PKG_CONFIG_PATH"] = "libraries/pkgconfig"
        self.environment["LD_LIBRARY_PATH"] = str(self.libraries)
        for package, source, check in (
            ("inferprof", CONSUMER / "read.c", self.check_reader),
            ("inferprof-engine", SOURCE / "examples/embed.c", self.check_embedder),
        ):
            flags = self.execute("pkg-config", "--cflags", "--libs", package).stdout
            self.execute("cc", source, *shlex.split(flags))
            check("./a.out")


class Debian(Case):
    def test_it_installs_runs_and_is_removed(self):
        require("dpkg", "dpkg-shlibdeps")
        cpack = (cached(BUILD, "CMAKE_CPACK_COMMAND"), "--config", BUILD / "CPackConfig.cmake")
        self.execute(*cpack, "-B", ".", umask=0o077)
        (package,) = self.folder.glob("inferprof_*.deb")
        depends = self.execute("dpkg-deb", "--field", package, "Depends").stdout
        self.assertRegex(depends, "libhwloc.*libsqlite3")
        self.assertNotRegex(depends, "cuda|cublas|nvidia|mpi|gnuplot")
        if (BUILD / "inferprof-coll").exists():
            self.assertIn("mpi", self.execute("dpkg-deb", "--field", package, "Recommends").stdout)
        for line in self.execute("dpkg-deb", "--contents", package).stdout.splitlines():
            self.assertRegex(line, r"^(.rw.r-.r-.|l\S+) root/root ")

        root = self.folder / "root"
        (root / "var/lib/dpkg").mkdir(parents=True)
        # The scratch root knows no other package.
        dpkg = ("dpkg", f"--root={root}", "--log=dpkg.log", "--force-not-root,depends,bad-path")
        self.execute(*dpkg, "--install", package)
        self.check_main_job(root / "usr/bin/inferprof")
        self.execute(*dpkg, "--remove", "inferprof")
        self.assertFalse((root / "usr").exists())


class Subproject(Case):
    def commit_the_source(self):
        repository = self.folder / "repository"
        for part in "analyzers benchmarks cli cmake core examples probes reports workflows".split():
            shutil.copytree(SOURCE / part, repository / part)
        shutil.copy(SOURCE / "CMakeLists.txt", repository)
        self.environment = {k: v for k, v in self.environment.items() if not k.startswith("GIT_")}
        self.environment["GIT_CONFIG_GLOBAL"] = os.devnull
        git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
        for words in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Source")):
            self.execute(*git, *words)
        return repository.as_uri()

    def test_fetch_content_builds_the_library_and_leaves_the_parent_alone(self):
        require("git")
        build = self.folder / "b"
        for name in ("CFLAGS", "CMAKE_BUILD_TYPE", "CMAKE_EXPORT_COMPILE_COMMANDS"):
            self.environment.pop(name, None)
        source = f"-DREPOSITORY={self.commit_the_source()}"
        self.execute(CMAKE, "-G", "Unix Makefiles", "-S", CONSUMER, "-B", build, source)
        self.assertEqual(cached(build, "CMAKE_BUILD_TYPE"), "")
        self.assertEqual(cached(build, "CMAKE_C_FLAGS"), "")
        self.assertEqual(cached(build, "IFP_BUILD_TESTS"), "OFF")
        flags = (build / "CMakeFiles/read.dir/flags.make").read_text()
        self.assertRegex(flags, r"(?s)C_DEFINES = \n.*C_FLAGS = \n")
        for leak in ("compile_commands.json", "CPackConfig.cmake"):
            self.assertFalse((build / leak).exists(), leak)

        self.execute(CMAKE, "--build", build, "--parallel", len(CPUS))
        self.check_reader(build / "read")
        ours = build / "_deps/inferprof-build"
        self.assertTrue((ours / "libinferprof.so").exists())
        for unwanted in ("inferprof", "libinferprof-engine.so", "examples"):
            self.assertFalse((ours / unwanted).exists(), unwanted)


if __name__ == "__main__":
    harness.main()
