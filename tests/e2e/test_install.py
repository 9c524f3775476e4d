"""What gets installed, and what the library shows to other programs."""
import re
import shlex

from harness import LIBRARY, ROOT, TRACE, Recording

EXPORTS = """
    __cyg_profile_func_enter __cyg_profile_func_exit __gmon_start__
    malloc free calloc realloc reallocarray aligned_alloc memalign posix_memalign valloc pvalloc
    mmap mmap64 munmap mremap spall_allocator_mmap spall_attach_entry
    mallocx rallocx xallocx dallocx sdallocx
    execl execle execlp execv execve execveat execvp execvpe fexecve posix_spawn posix_spawnp
    _exit _Exit quick_exit daemon dlclose system popen __asan_default_options _dl_find_object
    pidfd_spawn pidfd_spawnp wordexp pthread_setname_np prctl dl_iterate_phdr mlockall fcntl fcntl64
""".split()


def exported(lab, library):
    """Without the names of symbol versions, which are of kind A."""
    lines = lab.ok("nm", "-D", "--defined-only", library).stdout.splitlines()
    return {name.split("@")[0] for _, kind, name in map(str.split, lines) if kind != "A"}


def test_export_list(lab):
    headers = lab.ok("cc", "-E", "-P", *(ROOT / "include").iterdir()).stdout
    api = set(re.findall(r"^\w[\w *]*?\b(spall_\w+)\([^{;]*;", headers, re.MULTILINE))
    standard = lab.ok("g++", "-print-file-name=libstdc++.so").stdout.strip()
    operators = {name for name in exported(lab, standard) if re.match("_Z(nw|na|dl|da)", name)}
    assert len(api) > 20 and len(operators) == 20
    assert exported(lab, LIBRARY) == set(EXPORTS) | api | operators


def test_the_library_needs_only_libc(lab):
    dynamic = lab.ok("readelf", "-d", LIBRARY).stdout
    assert set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) - {"ld-linux-x86-64.so.2"} == {"libc.so.6"}
    assert "[libspall-alloc.so.0]" in dynamic


def test_installed_prefix(lab):
    prefix = lab.folder / "a prefix"
    lab.ok("meson", "setup", "build", ROOT, f"--prefix={prefix}", "--buildtype=plain")
    lab.ok("meson", "install", "-C", "build")
    lab.ok("rm", "-r", "build")
    (pc,) = prefix.rglob("spall-alloc.pc")
    flags = shlex.split(lab.ok("pkg-config", "--cflags", "--libs", "spall-alloc", env={"PKG_CONFIG_PATH": pc.parent}).stdout)

    lab.ok("cc", "-g", TRACE, ROOT / "examples/game_loop.c", *flags, "-o", "game")
    assert len(lab.record_linked("./game", name="linked").timeline.sized(128)) == 120
    lab.ok("cc", TRACE, ROOT / "tests/programs/native_auto.c", *flags, "-o", "auto")
    lab.ok("./auto", "auto.spall")
    assert Recording(lab, "auto").timeline.named("traced")
    # Neither library may be lost to --as-needed.
    lab.ok("cc", "-D_GNU_SOURCE", "-DWITH_JEMALLOC", "-Wl,--as-needed", ROOT / "tests/programs/known.c", *flags,
           "-ljemalloc", "-o", "known")
    assert len(lab.record_linked("./known", name="known").timeline.sized(2012)) == 3

    moved = prefix.rename(lab.folder / "moved prefix")
    lab.run(moved / "bin/spall-alloc", "run", "--rate=1", "-o", "run", "--", lab.build("known.c"))
    assert len(Recording(lab, "run").timeline.sized(4321)) == 3
