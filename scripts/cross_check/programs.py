"""The real programs, and the ways to build them. Each is a library from Debian with a small driver of ours."""
import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DRIVERS = ROOT / "bench/workloads"
LEVELS = {"O0": ["-O0"], "O2": ["-O2"], "O3": ["-O3"], "Os": ["-Os"], "lto": ["-O2", "-flto"]}
RUST_LEVELS = {"O0": ["-Copt-level=0"], "O2": ["-Copt-level=2"], "O3": ["-Copt-level=3"], "Os": ["-Copt-level=s"],
               "lto": ["-Copt-level=2", "-Clto"]}
# Clang's hooks take the address of members of std::string that libstdc++ does not export. This has them compiled in.
WITH_STRINGS = ("-std=c++17", "-D_GLIBCXX_ASSERTIONS")


@dataclass(frozen=True)
class Program:
    name: str
    driver: str
    flags: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    library: str = ""  # it comes ready built, with its debug information in a package of its own

    @property
    def builds(self) -> list[str]:
        if self.library:
            return ["gcc-O2"]
        compilers = ["rustc"] if self.driver.endswith(".rs") else ["gcc", "clang"]
        return [f"{compiler}-{level}" for compiler in compilers for level in LEVELS]

    def command(self, build: str) -> list[str]:
        compiler, level = build.split("-")
        source = str(DRIVERS / self.driver)
        if compiler == "rustc":
            return ["rustc", "-g", "--edition=2021", *RUST_LEVELS[level], source]
        linker = ["-fuse-ld=lld"] if compiler == "clang" else []
        if self.driver.endswith(".cpp"):
            compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
        return [compiler, "-g", "-w", "-finstrument-functions", *LEVELS[level], *linker, source, *self.flags]

    def compile(self, build: str, cache: Path) -> Path:
        """Compiles only if the command, the compiler or the driver has changed."""
        command = self.command(build)
        version = subprocess.run([command[0], "--version"], check=True, stdout=subprocess.PIPE).stdout
        key = hashlib.sha1(repr(command).encode() + version + (DRIVERS / self.driver).read_bytes()).hexdigest()[:8]
        target = cache / f"{self.name}-{build}-{key}"
        if not target.exists():
            cache.mkdir(parents=True, exist_ok=True)
            unfinished = target.with_suffix(".part")
            subprocess.run([*command, "-o", unfinished], check=True)
            unfinished.rename(target)
        return target


PROGRAMS = {program.name: program for program in [
    Program("stb", "images.c", ("-lm",)),
    Program("rapidjson", "rapid.cpp", ("-std=c++17",)),
    Program("duktape", "js.c", ("-I/usr/share/duktape", "/usr/share/duktape/duktape.c", "-lm"), ("1",)),
    Program("nlohmann-json", "documents.cpp", WITH_STRINGS),
    Program("toml11", "settings.cpp", WITH_STRINGS),
    Program("lua", "lua_host.c", ("-I/usr/include/lua5.4", "-llua5.4"), library="liblua5.4.so.0"),
    Program("rust", "words.rs"),
]}
