"""Every setting of a recording, declared once.

This table gives `struct settings` its fields, the library its variables and defaults, `run` its flags, and the man
pages and the completion their entries. To add a setting, add an entry to SETTINGS and use `settings->FIELD`.
tests/e2e/test_shipping.py then asks for its row in docs/recording.md or docs/filters.md.
"""
from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    """A kind of value, and how it is parsed."""
    parser: str  # in quantity.h or values.h: bool parser(const char *text, FIELD_TYPE *value, struct error *error)
    c_type: str  # of the field; "" for a field that is declared by hand in settings.h
    value_name: str  # as --help shows it; "" for a switch
    is_list: bool = False  # a repeated flag adds to a list with commas
    is_path: bool = False  # the shells complete file names


@dataclass(frozen=True)
class Setting:
    variable: str
    kind: Kind
    field: str  # in struct settings
    help: str  # for a switch, the effect of the value that is not the default
    flag: str = ""  # of `run`
    letter: str = ""
    default: str = ""  # as a user would type it; without one, the field is zero
    zero_means: str = ""  # shown as the default, where the code gives a zero field a meaning
    given_field: str = ""  # a bool in struct settings, true if the user gave a value
    needs: str = "NOTHING"  # the end of a name in enum setting_need

    @property
    def switch_value(self) -> str:
        """For a switch, the value that is not the default, which its flag sets. Otherwise ""."""
        if self.kind.value_name:
            return ""
        return "0" if self.default == "1" else "1"

    @property
    def shown_default(self) -> str:
        return "" if self.switch_value else self.default or self.zero_means


SWITCH = Kind("parse_switch", "bool", "")

SETTINGS = [
    Setting("SPALL_ALLOC_RATE", Kind("parse_rate", "struct rate", "RATE"), "rate",
            flag="rate", default="auto",
            help="a probability (0.01, 1%, 1/100), one sample per SIZE (512KiB), or auto"),
    Setting("SPALL_ALLOC_OUTPUT", Kind("parse_output_pattern", "", "NAME", is_path=True), "output",
            flag="output", letter="o", zero_means="%n-%p.spall",
            help="%n is the program, %p its pid, %h the host, %q{VAR} a variable"),
    Setting("SPALL_ALLOC_MAX_SIZE", Kind("parse_capture_size", "uint64_t", "SIZE"), "max_size",
            flag="max-size", default="1GiB", given_field="has_max_size",
            help="for the whole capture; at this size recording stops and the program continues"),
    Setting("SPALL_ALLOC_MAX_SPALL_SIZE", Kind("parse_spall_size", "uint64_t", "SIZE"), "max_spall_size",
            flag="max-spall-size", default="256MiB", given_field="has_max_spall_size",
            help="the limit on the .spall: short calls go first, then some allocations"),
    Setting("SPALL_ALLOC_EXPORT", SWITCH, "exports",
            flag="no-export", default="1",
            help="write only the capture, and no timeline"),
    Setting("SPALL_ALLOC_FOLLOW", SWITCH, "follows_children",
            flag="no-follow", default="1",
            help="record only the first process, and not its children"),
    Setting("SPALL_ALLOC_SEED", Kind("parse_whole_number", "uint64_t", "NUMBER"), "seed",
            flag="seed", zero_means="random", given_field="has_seed",
            help="make the sampling repeatable"),
    Setting("SPALL_ALLOC_PAUSED", SWITCH, "starts_paused",
            flag="paused", needs="LINUX",
            help="record nothing until `spall-alloc ctl CAPTURE start`"),
    Setting("SPALL_ALLOC_RING", Kind("parse_ring_size", "uint64_t", "SIZE"), "ring_size",
            flag="ring", zero_means="off",
            help="keep only the newest SIZE of events"),
    Setting("SPALL_ALLOC_LEAKS", SWITCH, "scans_for_leaks",
            flag="leaks", needs="LINUX",
            help="at exit, find which live blocks are lost, and what holds the others"),
    Setting("SPALL_ALLOC_GAUGES", SWITCH, "reads_gauges",
            default="1",
            help="do not record RSS or jemalloc's counters"),
    Setting("SPALL_ALLOC_WAITS", SWITCH, "reads_usage",
            default="1", needs="LINUX",
            help="do not record whether traced calls waited or took page faults"),
    Setting("SPALL_ALLOC_MAP", SWITCH, "maps_buffers",
            default="1",
            help="keep the thread buffers in ordinary memory, and not in the mapped capture file"),
    Setting("SPALL_ALLOC_COUNTER", SWITCH, "uses_counter",
            default="1",
            help="take times from clock_gettime, and not from the cycle counter"),
    Setting("SPALL_ALLOC_TRACE", Kind("parse_trace", "", "FUNCTIONS", is_list=True), "traced",
            flag="trace", needs="LINUX",
            help="trace these functions without a rebuild: 'frame,load_*', '*', or '*@libsqlite3*'"),

    # The call filters share `struct call_filter`, which is part of the capture format.
    Setting("SPALL_ALLOC_MUTE", Kind("parse_mute", "", ""), "filter",
            flag="mute",
            help="stop tracing functions that turn out to be very short and called very often"),
    Setting("SPALL_ALLOC_NO_MUTE", Kind("parse_pattern_list", "", "FUNCTIONS", is_list=True), "never_muted",
            flag="no-mute", needs="LINUX",
            help="never mute these functions"),
    Setting("SPALL_ALLOC_ONLY", Kind("parse_only", "", "FUNCTIONS", is_list=True), "filter",
            flag="only", needs="FUNCTION_NAMES",
            help="keep only the calls inside these functions; a list with commas, * and ?"),
    Setting("SPALL_ALLOC_KEEP_SLOW", Kind("parse_keep_slow", "", "FUNCTION:TIME"), "filter",
            flag="keep-slow", needs="FUNCTION_NAMES",
            help="keep only the calls inside this function or scope, when it takes at least TIME"),
    Setting("SPALL_ALLOC_SKIP", Kind("parse_skip", "", "FUNCTIONS", is_list=True), "filter",
            flag="skip", needs="FUNCTION_NAMES",
            help="do not trace these functions"),
    Setting("SPALL_ALLOC_MIN_DURATION", Kind("parse_duration", "", "TIME"), "filter.min_duration_ns",
            flag="min-duration",
            help="drop calls that are shorter than this"),
    Setting("SPALL_ALLOC_MAX_DEPTH", Kind("parse_max_depth", "", "N"), "filter.max_depth",
            flag="max-depth",
            help="drop calls that are nested deeper than this"),
]
