"""Builds the guest's kernel, initramfs and disk from Debian's packages. It needs no privilege."""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "inferprof-ci" / "guest"

PACKAGES = """linux-image-amd64 busybox-static base-files libc-bin dash bash coreutils util-linux
    numactl slurm-wlm munge openmpi-bin libgomp1""".split()
# The guest gets the packages from which the build took these.
LIBRARIES = "crypto curl dw hwloc jansson ncursesw omp5 papi pcre2-8 sqlite3 xxhash Zydis".split()
LINKS = [Path(f"/usr/lib/x86_64-linux-gnu/lib{name}.so") for name in LIBRARIES]
INSTALLED = [str(link.resolve()) for link in LINKS if link.exists()]
# An image is named after its recipe: this file, and the libraries that are installed.
RECIPE = Path(__file__).read_bytes() + " ".join(INSTALLED).encode()
FOLDER = CACHE / hashlib.sha256(RECIPE).hexdigest()[:12]
# Each follows those that it needs. Those that the kernel has built in are passed over.
MODULES = """virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci virtio_blk
    virtio_console crc16 crc32c_generic mbcache jbd2 ext4 netfs fscache 9pnet 9pnet_virtio
    9p""".split()

INIT = """#!/busybox sh
for module in /modules/*; do /busybox insmod "$module"; done
/busybox mkdir -p /dev /disk
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 -o noatime /dev/vda /disk
/busybox mkdir /disk/exchange
/busybox mount -t 9p -o trans=virtio,msize=512000 exchange /disk/exchange
exec /busybox switch_root /disk /bin/sh /exchange/boot.sh
"""


def output(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, **options).stdout


def library_packages():
    # dpkg knows a file under /lib or under /usr/lib.
    patterns = [f"*{library.removeprefix('/usr')}" for library in INSTALLED]
    owners = output("dpkg-query", "--search", *patterns, text=True)
    return sorted({line.split(":")[0] for line in owners.splitlines()})


def unpack_packages(root):
    sources = output(
        *("apt-get", "indextargets", "--format", "deb $(REPO_URI) $(RELEASE) $(COMPONENT)"),
        *("Origin: Debian", "Created-By: Packages", "Component: main"),
    )
    if not sources:
        sys.exit("apt knows no source of Debian's packages; run apt-get update on a Debian system")
    packages = ",".join(PACKAGES + library_packages())
    # The variant `extract` runs none of the packages' scripts.
    output(
        *("mmdebstrap", "--quiet", "--variant=extract", "--mode=chrootless"),
        *(f"--include={packages}", "", root, "-"),
        input=sources,
    )


def make_initramfs(root, busybox, target):
    folder = root.with_name("initramfs")
    (folder / "modules").mkdir(parents=True)
    shutil.copy(busybox, folder)
    (folder / "init").write_text(INIT)
    (folder / "init").chmod(0o755)
    found = {path.name.partition(".")[0]: path for path in root.glob("**/modules/**/*.ko*")}
    for order, name in enumerate(MODULES):
        if name in found:
            shutil.copy(found[name], folder / "modules" / f"{order:02}-{found[name].name}")
    names = "".join(f"{path.relative_to(folder)}\n" for path in sorted(folder.rglob("*")))
    target.write_bytes(
        output(busybox, "cpio", "-o", "-H", "newc", input=names.encode(), cwd=folder)
    )


def make_disk(root, busybox, target):
    for unused in ("boot", "lib/modules", "usr/lib/modules", "usr/share/doc", "usr/share/locale"):
        shutil.rmtree(root / unused, ignore_errors=True)
    links = {
        name: Path("/") / busybox.relative_to(root)
        for name in output(busybox, "--list", text=True).split()
    }
    links.update(sh="dash", mpirun="orterun")
    for name, program in links.items():
        if not any(os.path.lexists(root / place / name) for place in ("bin", "usr/bin")):
            (root / "usr/bin" / name).symlink_to(program)
    output("/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, target, "1G")


def build():
    if FOLDER.exists():
        return
    if platform.machine() != "x86_64" or not shutil.which("mmdebstrap"):
        sys.exit("building the guest needs Debian on x86-64, with mmdebstrap and e2fsprogs")
    print(f"building the guest in {FOLDER}", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="inferprof-guest-") as scratch:
        os.chmod(scratch, 0o755)  # apt downloads as a user of its own
        root = Path(scratch, "root")
        unpack_packages(root)
        busybox = next(root.glob("**/bin/busybox"))
        partial = Path(tempfile.mkdtemp(prefix="partial-", dir=CACHE))
        try:
            shutil.copy(next(root.glob("boot/vmlinuz-*")), partial / "kernel")
            make_initramfs(root, busybox, partial / "initramfs")
            make_disk(root, busybox, partial / "disk")
            partial.rename(FOLDER)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


if __name__ == "__main__":
    build()
