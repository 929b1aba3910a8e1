"""Runs programs on Debian's arm64 kernel under qemu-system, for what qemu-user cannot do."""

import os
import re
import shutil
from pathlib import Path

from .aarch64 import NEWEST_CPU, PROTECTED, SYSROOT, cross_built, emulated, installed
from .commands import Process, run
from .profiles import Profile
from .runtimes import runtime

MODULES = ["virtio_ring", "virtio", "virtio_mmio", "virtio_blk"]
DISK_BYTES = 1 << 30
# The results come back as an archive on the disk.
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc && mount -t sysfs sysfs /sys && mount -t devtmpfs dev /dev
for module in {" ".join(MODULES)}; do insmod /$module.ko; done
for folder in /jobs/*; do
    cd $folder
    (LD_PRELOAD=/memtrack/libmemtrack.so exec $folder/${{folder##*/}} >stdout 2>stderr </dev/null)
    echo $? >status
done
while pidof memtrack >/dev/null; do sleep 0.1; done
tar -cf /dev/vda -C /jobs . && sync
poweroff -f
"""


def _add_libraries(program, root):
    """Copies what the program needs, and what that needs in turn."""
    for name in re.findall(r"\(NEEDED\).*\[([^/\n]*)\]", run(["readelf", "-d", program]).stdout):
        if not (root / "lib" / name).exists():
            source = next(SYSROOT.glob(f"lib/*/{name}"), None) or next(SYSROOT.glob(f"usr/lib/*/{name}"))
            _add_libraries(shutil.copy(source, root / "lib"), root)


def _make_root(root, jobs):
    for name in ("bin", "dev", "lib", "memtrack", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True)
    shutil.copytree(jobs, root / "jobs")
    shutil.copy(installed(SYSROOT / "bin/busybox"), root / "bin")
    shutil.copy(cross_built("libmemtrack.so", PROTECTED), root / "memtrack")
    shutil.copy(cross_built("memtrack"), root / "memtrack")
    for program in [*root.glob("memtrack/*"), *root.glob("jobs/*/*")]:
        _add_libraries(program, root)
    for module in MODULES:
        shutil.copy(next(SYSROOT.glob(f"lib/modules/*/kernel/drivers/*/{module}.ko")), root)
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)


def _profile(folder):
    status = int((folder / "status").read_text())
    output = [(folder / name).read_text() for name in ("stdout", "stderr")]
    return Profile(folder / "profile", Process(0, 128 - status if status > 128 else status, *output))


def record_on_kernel(jobs):
    """Boots once, and records `NAME/NAME` for each folder in `jobs`. Returns the profiles by name."""
    qemu = runtime("qemu-system-aarch64")
    root, initrd, disk, results = (Path(name).absolute() for name in ("root", "initrd", "disk", "results"))
    _make_root(root, jobs)
    Path("names").write_text("".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*"))))
    run(emulated([root / "bin/busybox", "cpio", "-o", "-H", "newc", "-F", initrd]), stdin="names", cwd=root)
    with disk.open("wb") as file:
        file.truncate(DISK_BYTES)

    machine = [
        "-M",
        "virt",
        "-cpu",
        NEWEST_CPU,
        "-smp",
        2,
        "-m",
        2048,
        "-nic",
        "none",
        "-nographic",
        "-no-reboot",
    ]
    drive = ["-drive", f"file={disk},format=raw,if=none,id=out", "-device", "virtio-blk-device,drive=out"]
    kernel = ["-kernel", max(SYSROOT.glob("boot/vmlinuz-*")), "-initrd", initrd]
    console = run([qemu, *machine, *drive, *kernel, "-append", "quiet panic=-1 cryptomgr.notests"]).stdout
    results.mkdir()
    run(["tar", "-xf", disk, "-C", results])
    assert sorted(os.listdir(results)) == sorted(os.listdir(jobs)), console
    return {folder.name: _profile(folder) for folder in results.iterdir()}
