"""Every command and flag, declared once.

The parser, --help, the man pages and the completion are generated from this table. To add a flag, add a Flag to its
command, and read it with cli_flag, flag_choice or flag_quantity. A flag of `run` that the library acts on is a
setting, and belongs in settings/settings_table.py. A command NAME is implemented by NAME_main, declared in cli.h.
"""
from dataclasses import dataclass
from typing import Optional

from settings_table import SETTINGS, Setting


@dataclass(frozen=True)
class Flag:
    name: str
    value_name: str  # "" for a switch
    help: str  # "" hides the flag; {choices} stands for the list of choices
    letter: str = ""
    default: str = ""  # as a user would type it; flag_choice and flag_quantity apply it
    choices: tuple[str, ...] = ()  # flag_choice returns an index into these, so they are in the order of a C enum
    choices_array: str = ""  # the name of a C array of the choices, for code that prints them
    is_path: bool = False  # the shells complete file names
    setting: Optional[Setting] = None  # the setting that the flag overrides

    @property
    def spellings(self) -> list[str]:
        return [f"-{self.letter}"] * bool(self.letter) + [f"--{self.name}"]

    @property
    def description(self) -> str:
        """The help, with the choices and the default filled in."""
        default = self.setting.shown_default if self.setting else self.default
        if not self.choices:
            return f"{self.help} (default {default})" if default else self.help
        *others, last = [f"{choice} (default)" if choice == default else choice for choice in self.choices]
        return self.help.replace("{choices}", f"{', '.join(others)} or {last}" if others else last)


@dataclass(frozen=True)
class Command:
    name: str
    summary: str  # "" hides the command
    operands: str
    example: str
    flags: tuple[Flag, ...] = ()
    details: str = ""  # lines to print after the summary
    actions: tuple[str, ...] = ()  # the words that may follow the first operand
    runs_program: bool = False  # the first operand and all that follows are another program's command line
    usage_status: str = "STATUS_BAD_INPUT"

    @property
    def documented_flags(self) -> list[Flag]:
        return [flag for flag in self.flags if flag.help] + [Flag("help", "", "print help", letter="h")]


SETTING_FLAGS = {
    setting.flag: Flag(setting.flag, setting.kind.value_name, setting.help, letter=setting.letter,
                       is_path=setting.kind.is_path, setting=setting)
    for setting in SETTINGS if setting.flag
}
WINDOW_FLAGS = (
    Flag("from", "TIME", "start of the time window, counted from the start of the recording: 250ms, 1.5s"),
    Flag("to", "TIME", "end of the time window"),
)
THREAD_FLAG = Flag("thread", "NAME|ID", "only this thread; a name may contain * and ?")
PROCESS_FLAG = Flag("process", "NAME|PID", "only this process; a name may contain * and ?")
FOLDING_FLAGS = (
    Flag("alloc-fn", "FUNCTION", "also fold this allocation wrapper into its callers; may be repeated"),
    Flag("no-fold", "", "do not fold known wrappers, such as xmalloc and operator new, into their callers"),
)
SYMBOL_FLAGS = (
    Flag("sysroot", "DIR", "also look for each binary at its recorded path under DIR; may be repeated", is_path=True),
    Flag("symbols", "DIR", "also look for binaries and debug files anywhere under DIR, by build id; may be repeated",
         is_path=True),
)
HEAP_FLAGS = (
    Flag("metric", "METRIC", "{choices}",
         choices=("allocated", "live", "peak", "churn", "lost"), default="allocated", choices_array="metric_names"),
    *WINDOW_FLAGS,
    THREAD_FLAG,
    Flag("type", "TYPE", "only this type"),
    Flag("function", "FUNCTION", "only stacks that contain this function"),
    Flag("ignore", "FUNCTION", "leave out stacks that contain this function; may be repeated"),
    Flag("suppressions", "FILE", "leave out stacks that match a leak:PATTERN line, as LeakSanitizer does; may be repeated",
         is_path=True),
    Flag("lifetime", "TIME", "a block that is freed sooner than this counts as churn", default="1ms"),
    *FOLDING_FLAGS,
    *SYMBOL_FLAGS,
)
TOP_FLAG = Flag("top", "N", "how many rows to show; 0 shows all")
ROW_FLAGS = (
    Flag("sort", "ORDER", "sort the rows by {choices}", choices=("bytes", "count"), default="bytes"),
    Flag("depth", "N", "show N frames of each stack, and merge the stacks that agree in them; 0 shows all"),
)
JSON_FLAG = Flag("json", "", "print JSON")

COMMANDS = [
    Command(
        "run", "Record a program, and write its timeline",
        operands="-- PROGRAM [ARGUMENT...]",
        example="spall-alloc run --rate 1% -o app.spall -- ./app",
        runs_program=True,
        usage_status="STATUS_RUN_FAILED",
        flags=(
            *SETTING_FLAGS.values(),
            Flag("allocator", "jemalloc", "run the program on jemalloc", choices=("jemalloc",)),
        )),
    Command(
        "attach", "Record a running process for a while, leave it running, and write its timeline",
        operands="PID",
        example="spall-alloc attach 1234 --for 10s -o server.spall",
        flags=(
            Flag("for", "TIME", "leave after this time (default: at Ctrl-C, or when the process ends)"),
            *SETTING_FLAGS.values(),
            Flag("timeout", "TIME", "give up if no thread reaches a safe point within this time", default="10s"),
            Flag("ignore-seccomp", "", "attach even though the process has a filter on its system calls"),
        )),
    Command(
        "info", "Show a capture's processes, threads and settings, how each ended, and what was lost",
        operands="CAPTURE",
        example="spall-alloc info app.capture",
        flags=(
            Flag("all", "", "list every thread"),
            *SYMBOL_FLAGS,
            JSON_FLAG,
        )),
    Command(
        "report", "Show what was allocated, what stayed live, the peak and the churn",
        operands="CAPTURE...",
        example="spall-alloc report app.capture --metric live --by type --from 10s",
        flags=(
            Flag("by", "GROUPING", "{choices}", choices=("site", "stack", "type", "size", "thread", "process", "holder"),
                 default="site", choices_array="grouping_names"),
            Flag("tree", "", "show a call tree"),
            Flag("invert", "", "with --tree: start from the sites, and branch out to their callers"),
            Flag("site", "SITE", "only this site: FILE:LINE, a function's whole name, or 'FUNCTION FILE:LINE'"),
            Flag("size", "SIZE", "only blocks of this size"),
            Flag("memory", "KIND", "report on {choices}", choices=("heap", "custom", "mappings"), default="heap"),
            Flag("pool", "NAME", "report on this pool in place of the heap"),
            PROCESS_FLAG,
            *ROW_FLAGS,
            Flag("watch", "", "refresh until the recording ends; the default metric is then live"),
            Flag("interval", "TIME", "time between refreshes", default="1s"),
            *HEAP_FLAGS,
            TOP_FLAG,
            JSON_FLAG,
        )),
    Command(
        "calls", "Show time and allocation per traced function, or one function's slowest calls",
        operands="CAPTURE",
        example="spall-alloc calls app.capture --slowest frame",
        flags=(
            Flag("slowest", "FUNCTION", "list its slowest calls, and compare the slowest with the median call"),
            Flag("sort", "ORDER", "sort the functions by {choices} (default self, or total with --json)",
                 choices=("total", "self", "max", "calls", "bytes")),
            *WINDOW_FLAGS,
            THREAD_FLAG,
            PROCESS_FLAG,
            *FOLDING_FLAGS,
            *SYMBOL_FLAGS,
            TOP_FLAG,
            JSON_FLAG,
        )),
    Command(
        "diff", "Show what changed between two captures, beyond sampling noise",
        operands="OLD NEW",
        example="spall-alloc diff main.capture branch.capture --metric peak",
        flags=(
            Flag("by", "GROUPING", "{choices}; here a site is a whole function", choices=("site", "type", "stack", "holder"),
                 default="site"),
            *ROW_FLAGS,
            Flag("calls", "", "compare the times of the traced functions, and not the heap"),
            Flag("all", "", "also show the differences that may be noise"),
            *HEAP_FLAGS,
            TOP_FLAG,
            JSON_FLAG,
        )),
    Command(
        "check", "Check a capture against limits; exit 1 unless it is clearly within them",
        operands="CAPTURE",
        example="spall-alloc check app.capture --max-peak 64MiB --baseline main.capture --max-growth 5%",
        flags=(
            Flag("max-bytes", "SIZE", "limit on the bytes allocated"),
            Flag("max-count", "N", "limit on the number of allocations"),
            Flag("max-peak", "SIZE", "limit on the peak of the heap"),
            Flag("max-live", "SIZE", "limit on the bytes that are live at the end"),
            Flag("max-lost", "SIZE", "limit on the bytes that a leak scan found lost: see run --leaks"),
            Flag("baseline", "CAPTURE", "the capture that the limits on growth compare with", is_path=True),
            Flag("max-growth", "PERCENT", "limit on the growth in bytes of --metric"),
            Flag("max-count-growth", "PERCENT", "limit on the growth in blocks of --metric"),
            Flag("max-time", "LIMIT", "FUNCTION:median|p99|max:TIME, a limit on its traced calls; may be repeated"),
            Flag("allow-incomplete", "", "let a capture pass even if it was cut off or lost events"),
            *HEAP_FLAGS,
            TOP_FLAG,
            JSON_FLAG,
        )),
    Command(
        "export", "Write captures, or another tool's .spall, in a format that other tools open",
        operands="CAPTURE... -o FILE",
        example="spall-alloc export app.capture --format chrome -o app.json",
        flags=(
            Flag("output", "FILE", "where to write; - is standard output", letter="o", is_path=True),
            Flag("format", "FORMAT", "{choices} (default: by FILE's extension)",
                 choices=("spall", "spall-native", "chrome", "pprof", "folded", "csv")),
            SETTING_FLAGS["max-spall-size"],
            Flag("max-depth", "N", "chrome: leave out deeper calls, which Perfetto cannot show; 0 keeps all", default="511"),
            Flag("max-samples", "N", "pprof: merge samples down to this many, as Pyroscope needs; 0 merges none",
                 default="16000"),
            Flag("merge", "OTHER.spall", "add the allocations to a trace that the same process wrote", is_path=True),
            Flag("merge-clock", "CLOCK", "that trace's clock: {choices} (default: detected)",
                 choices=("counter", "monotonic", "raw", "realtime")),
            Flag("no-infer", "", "do not infer ~function spans for a program that was not instrumented"),
            *HEAP_FLAGS,
            Flag("summary", "", ""),  # passed by the library when a linked program exits
        )),
    Command(
        "view", "Explore the calls, the allocations and the heap on one timeline, in a web browser",
        operands="CAPTURE",
        example="spall-alloc view app.capture",
        flags=(
            Flag("output", "FILE.html", "write the page there, and do not open a browser; - is standard output",
                 letter="o", is_path=True),
            *WINDOW_FLAGS,
            Flag("max-size", "SIZE", "above this size, the page keeps only the longest calls and fewer samples",
                 default="32MiB"),
            *FOLDING_FLAGS,
            *SYMBOL_FLAGS,
        )),
    Command(
        "ctl", "Start or stop a running recording, change its rate, take a snapshot of it, or scan it for leaks",
        operands="CAPTURE start|stop|rate RATE|snapshot|leaks",
        example="spall-alloc ctl server.capture snapshot -o now.spall",
        actions=("start", "stop", "rate", "snapshot", "leaks"),
        details="  stop             pause the recording; the program continues\n"
                "  start            record again, after stop or run --paused\n"
                "  rate RATE        sample at this rate from now on\n"
                "  snapshot -o NEW  copy the recording so far to NEW.capture and NEW.spall\n"
                "  leaks            find which live blocks are lost now; this pauses the program briefly\n",
        flags=(
            Flag("output", "NAME", "the snapshot's name; it may contain the same % fields as for run",
                 letter="o", is_path=True),
            Flag("no-export", "", "write only the snapshot's capture, and no timeline"),
            Flag("quiet", "", "print only errors"),
            *SYMBOL_FLAGS,
        )),

    # The library runs these.
    Command("plan", "", operands="FILE PATTERNS PATH PROGRAM LIBRARY HAS_SHADOW_STACK",
            example="spall-alloc plan ./app '*' ./app app libspall-alloc.so 0"),
    Command("scan", "", operands="CAPTURE IMAGE TID SP THREAD_POINTER", example="spall-alloc ctl app.capture leaks"),
    Command("select", "", operands="BINARY WATCHED SKIPPED [NEVER_MUTED]", example="spall-alloc select ./app frame 'std::*'"),
    Command("symbolize", "", operands="[types]", example="spall-alloc symbolize < addresses"),
]
