/* The fixed structures of a capture, as docs/capture-format.md describes them. Little-endian, with no padding. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CAPTURE_VERSION 2
#define CAPTURE_SUFFIX ".capture"
#define TIMELINE_SUFFIX ".spall"
#define OLD_SUFFIX ".old"
#define MANIFEST_FILE "manifest"
#define NAMES_FILE "names"
#define IMAGE_SUFFIX ".image"
#define RING_SUFFIX ".ring"
#define LEAKS_SUFFIX ".leaks"
#define BINARY_SUFFIX ".binary"
#define PARTIAL_SUFFIX ".part"

#define MANIFEST_MAGIC "SPALLCAP"
#define IMAGE_MAGIC "SPALLIMG"
#define NAMES_MAGIC "SPALLNAM"
#define LEAKS_MAGIC "SPALLEAK"
#define BLOCK_MAGIC 0xb10c5ba1U

enum {
    HEADER_PAGE_SIZE = 4096,
    BLOCK_ALIGNMENT = 8,
    MIN_THREAD_BUFFER_SIZE = 16 << 10,
    MAX_THREAD_BUFFER_SIZE = 64 << 10,
    MAX_BLOCK_SIZE = 1 << 20,
    MIN_CAPTURE_SIZE = 32 << 10,
    MAX_BACKTRACE_FRAMES = 1024,
    MAX_CALL_DEPTH = 1 << 20,
    MAX_INLINED_SPANS = 256,
    MAX_TEXT_LENGTH = 4096,
    MAX_POOL_NAME_LENGTH = 256,
    MAX_BUILD_ID_SIZE = 64,
    FILE_NAME_SIZE = 256,
    PATTERNS_SIZE = 1024,
    RING_FILES = 3,
    MIN_RING_SIZE = 64 << 10,
};

/* Starts the manifest and every image, in every version. */
struct file_preamble {
    char magic[8];
    uint32_t version;
    uint32_t fixed_size; /* of the part that never changes, this preamble included */
    uint64_t checksum;   /* of that part, with this field as zero */
};

enum rate_kind { RATE_AUTO, RATE_BY_CALLS, RATE_BY_BYTES };

struct rate {
    uint32_t kind;
    uint32_t reserved;
    double value; /* the probability, or the mean number of bytes between samples */
};

static inline bool rate_is_zero(struct rate rate)
{
    return rate.kind == RATE_BY_CALLS && rate.value == 0;
}

/* Which calls a recording keeps. Zero keeps them all. Patterns are separated by commas. */
struct call_filter {
    uint64_t min_duration_ns;
    uint64_t slow_ns; /* --keep-slow: a shorter watched call is dropped, with all that it called */
    uint32_t max_depth;
    uint32_t mutes;
    char watched[PATTERNS_SIZE]; /* --only or --keep-slow: if set, no call outside these is kept */
    char skipped[PATTERNS_SIZE];
};

static inline bool call_filter_is_on(const struct call_filter *filter)
{
    return filter->min_duration_ns || filter->max_depth || filter->mutes || filter->watched[0] || filter->skipped[0];
}

/* Whether a call's records may be removed after they were written. Samples then go to a separate sample stream. */
static inline bool call_filter_rewinds(const struct call_filter *filter)
{
    return filter->min_duration_ns || filter->slow_ns;
}

/* What `ctl` has asked for. It changes `version` last. */
struct control {
    _Atomic uint64_t version; /* a multiple of CONTROL_STEP */
    _Atomic uint64_t rate;    /* see control_pack_rate; 0 for the rate of the settings */
    _Atomic uint64_t is_paused;
};
#define CONTROL_STEP (UINT64_C(1) << 32)

/* Packed into one word, so that it changes atomically: the value, with the kind plus one in its lowest two bits. */
static inline uint64_t control_pack_rate(struct rate rate)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &rate.value, sizeof bits);
    return (bits & ~UINT64_C(3)) | (rate.kind + 1);
}

static inline struct rate control_unpack_rate(uint64_t word)
{
    struct rate rate = {.kind = (uint32_t)(word & 3) - 1};
    word &= ~UINT64_C(3);
    __builtin_memcpy(&rate.value, &word, sizeof word);
    return rate;
}

/* Why the library cannot enter the first program, as far as `run` can tell from its file. */
enum obstacle { OBSTACLE_NONE, OBSTACLE_STATIC, OBSTACLE_PRIVILEGED, OBSTACLE_OTHER_CPU };

enum manifest_flag {
    MANIFEST_SUPERVISED = 1,      /* `run` exports; otherwise the first process does */
    MANIFEST_FIRST_ONLY = 2,      /* child processes are not followed */
    MANIFEST_COUNTER_TRUSTED = 4, /* saves each process from asking the kernel */
    MANIFEST_WINDOWS = 8,         /* its modules are PE files, and its pids and file locks mean nothing to a reader */
};

/* The budget that all the processes under --ring share. */
struct shared_ring {
    _Atomic uint64_t bytes_used;       /* by all their files, except lists of live samples */
    _Atomic uint64_t bytes_moved;      /* the total of all bytes ever added or given back */
    _Atomic uint64_t sweep_at;         /* a sweep is due when bytes_used reaches this */
    _Atomic uint64_t sweep_at_moved;   /* or bytes_moved reaches this */
    _Atomic uint64_t sweep_due_ns;     /* or at this time */
    _Atomic uint64_t dropped_until_ns; /* every dropped image had ended by then */
    _Atomic uint64_t dropped_images;
};

/* What all the processes of a recording share. */
struct manifest {
    struct file_preamble preamble;
    uint64_t start_ns; /* CLOCK_MONOTONIC */
    uint64_t start_wall_ns;
    uint64_t max_size;
    uint64_t output_hash; /* of SPALL_ALLOC_OUTPUT: a child that changes it starts a recording of its own */
    struct rate rate;
    uint32_t first_pid;
    uint32_t flags;
    uint32_t obstacle;
    uint32_t path_namespace; /* a hash of the root folder and the mounts where the recording began */
    char program[FILE_NAME_SIZE];
    char timeline[FILE_NAME_SIZE]; /* the name of the .spall beside the capture */

    _Atomic uint64_t bytes_used;
    _Atomic uint64_t first_end_ns; /* set by `run`, with first_wait_status, once the first process has ended */
    _Atomic uint32_t first_wait_status;
    _Atomic uint32_t image_count;
    _Atomic uint32_t unrecorded_images; /* that joined, but could not make their file */
    _Atomic uint32_t stop_announced;
    /* Of the samples at the rate `auto`. It ends the cache line that is written, which `control` must stay off. */
    _Atomic uint64_t auto_bytes;
    struct control control;
    uint64_t snapshot_ns; /* in a copy of a running capture, when it was taken */
    /* Without `run`: UINT64_MAX once the first process has exported, then the image_count at the latest export. */
    _Atomic uint64_t exported_images;
    _Atomic uint64_t last_fork_ns; /* of the latest fork whose child should create an image */
    _Atomic uint64_t free_samples; /* taken by the rate `auto` at the start of processes, outside its budget */
    _Atomic uint64_t copied_bytes; /* of the copies of binaries */
    struct shared_ring ring;
};
#define MANIFEST_FIXED_SIZE offsetof(struct manifest, bytes_used)
/* A manifest may also end here, and the rest is then zero. */
#define MANIFEST_SHORT_SIZE offsetof(struct manifest, snapshot_ns)

/* Counts bytes against the size limit, and `of_ring` of them against the ring's budget too. */
static inline void manifest_charge(struct manifest *manifest, uint64_t bytes, uint64_t of_ring)
{
    manifest->ring.bytes_moved += bytes;
    manifest->ring.bytes_used += of_ring;
    manifest->bytes_used += bytes;
}

/* Gives bytes back to the size limit, and `of_ring` of them to the ring's budget too. */
static inline void manifest_refund(struct manifest *manifest, uint64_t bytes, uint64_t of_ring)
{
    manifest->ring.bytes_moved += bytes;
    manifest->bytes_used -= bytes;
    manifest->ring.bytes_used -= of_ring;
}

/* The count can be negative for a while, after a process has died halfway through giving bytes back. */
static inline bool manifest_is_past(const struct manifest *manifest, uint64_t size)
{
    int64_t used = (int64_t)manifest->bytes_used;
    return used > 0 && (uint64_t)used > size;
}

static inline struct rate manifest_current_rate(const struct manifest *manifest)
{
    uint64_t asked = manifest->control.rate;
    return asked ? control_unpack_rate(asked) : manifest->rate;
}

/* A reading of the image's tick clock and of CLOCK_MONOTONIC. Zero ticks mean no reading. */
struct clock_pair {
    uint64_t ticks, ns;
};

enum image_flag {
    IMAGE_FORKED = 1,
    IMAGE_TICKS_ARE_NS = 2,
    IMAGE_SEED_GIVEN = 4,
    IMAGE_PRELOADED = 8,
    IMAGE_FLATTENED = 16, /* in a snapshot: the blocks of its ring are in this one file */
    IMAGE_NO_GAUGES = 256,
    IMAGE_SCANS_AT_EXIT = 512, /* --leaks */
    IMAGE_ATTACHED = 1 << 12,  /* recorded by `attach`, so its earlier blocks are unknown */
};

/* Things that the process found out about itself. */
enum image_condition {
    CONDITION_UNMAPPED = 1,               /* thread buffers reach the file only when full, and at a normal exit */
    CONDITION_MALLOC_SHADOWED = 2,        /* another malloc comes before ours */
    CONDITION_MALLOC_REACHED = 4,         /* ours was called */
    CONDITION_HOOKS_SHADOWED = 8,         /* libc's empty call hooks come before ours */
    CONDITION_NO_UNWINDER = 16,           /* only in older captures: libunwind could not be used */
    CONDITION_MALLOC_BYPASSED = 32,       /* a library is bound directly to libc's malloc, mmap or call hooks */
    CONDITION_HAS_SPANS = 64,             /* some call or scope was recorded */
    CONDITION_OWN_HOOKS = 128,            /* the program has another tracer */
    CONDITION_LIBC_MALLOC = 256,          /* the allocator is glibc's */
    CONDITION_NOT_PATCHED = 512,          /* the system would not let muted call sites be changed */
    CONDITION_NAMES_UNMATCHED = 1024,     /* the command that finds functions by name could not be run */
    CONDITION_COPY_OF_DAMAGE = 2048,      /* a snapshot could not copy all of it */
    CONDITION_HAS_SKIPPED = 4096,         /* some function or scope had a name that is to be skipped */
    CONDITION_HAS_WATCHED = 8192,         /* likewise for --only or --keep-slow */
    CONDITION_REUSES_FILES = 16384,       /* it truncates its ring files, since it cannot create new ones */
    CONDITION_THINNED_TO_FIT = 32768,     /* the rate `auto` was made coarser because the capture was filling */
    CONDITION_HAS_USAGE = 1 << 17,        /* its threads took the readings of RECORD_USAGE */
    CONDITION_USAGE_REFUSED = 1 << 18,    /* some of those were turned off or not allowed */
    CONDITION_HAS_PATCHES = 1 << 19,      /* --trace was given */
    CONDITION_VALGRIND = 1 << 20,         /* it ran under a valgrind tool that replaces malloc */
    CONDITION_OWN_NEW = 1 << 21,          /* its operator new was not found to lead to any allocator that is seen */
    CONDITION_NEW_REACHED = 1 << 22,      /* a sample was taken inside that operator all the same */
    CONDITION_NOT_HOOKED = 1 << 23,       /* the system would not let an allocator's own functions be hooked */
    CONDITION_HEAP_DROPPED = 1 << 24,     /* it freed a whole heap of mimalloc's in one call */
    CONDITION_PARTIAL_NEW = 1 << 25,      /* its operator new may return without calling an allocator that is seen */
    CONDITION_STARTED_LATE = 1 << 26,     /* on Windows, a DLL of the program's started before the library did */
    CONDITION_LINKED_ALLOCATOR = 1 << 29, /* `attach` found je_malloc or the like in its executable */
};

enum image_end { END_UNKNOWN, END_EXIT, END_CLOSED, END_SNAPSHOT };
enum stop_reason { STOP_NONE, STOP_SIZE_CAP, STOP_WRITE_FAILED, STOP_FILE_LOST };

/* Counts of what could not be recorded. */
enum loss {
    LOSS_CALLS_TOO_DEEP,
    LOSS_IN_SIGNAL_HANDLER,
    LOSS_NO_THREAD_STATE,
    LOSS_UNTRACKED_SAMPLES,
    LOSS_BEFORE_START,
    LOSS_TEXT_CUT,
    LOSS_FIBER_FRAMES,
    LOSS_MISSED_FREES,
    LOSS_KINDS,
    LOSS_CAPACITY = 16,
};

/* The coarsest that each kind of sampling has been. Zero means that every allocation was taken. */
struct thinning {
    _Atomic double mean_bytes;
    _Atomic double call_weight; /* infinite at rate 0 */
};

/* Under a ring, chunks, readings and launches go to a run of segments, each in the file of its number modulo
 * RING_FILES. */
struct ring_state {
    _Atomic uint64_t first, last;
    _Atomic uint64_t committed_size; /* of the last */
};

/* The first page of the file of one process image: a process from its fork or exec to its next exec or exit. */
struct image_header {
    struct file_preamble preamble;
    struct clock_pair start;
    int64_t start_raw_offset_ns; /* CLOCK_MONOTONIC_RAW minus CLOCK_MONOTONIC, for merging with other traces */
    struct rate rate;
    uint64_t seed;
    uint32_t pid, parent_pid;
    uint32_t flags;
    uint32_t reserved;
    char program[FILE_NAME_SIZE];
    uint64_t ring_size; /* 0 if there is no ring */
    struct call_filter filter;

    _Atomic uint64_t committed_size; /* the file was complete up to here */
    struct clock_pair stop, end;
    int64_t end_raw_offset_ns;
    _Atomic uint32_t stop_reason;
    int32_t stop_errno;
    _Atomic uint32_t end_kind;
    int32_t exit_status;
    _Atomic uint32_t conditions;
    uint32_t ended_before_parent; /* the process that forked it still ran at its exit or exec */
    _Atomic uint64_t losses[LOSS_CAPACITY];
    struct thinning thinning;
    struct ring_state ring;
    _Atomic uint64_t watched_calls, kept_calls; /* of those that have ended */
    uint64_t listed_sizes[RING_FILES];          /* how much of each of the ring's files is its list of live samples */
    uint64_t found_ended_ns;                    /* when another process's sweep first found it ended */
    uint64_t own_memory;                        /* the address of the struct in os/own_memory.h */
};
#define IMAGE_FIXED_SIZE offsetof(struct image_header, committed_size)
/* A value of found_ended_ns: the image's files are being removed. */
#define IMAGE_IS_DROPPED UINT64_MAX

enum block_kind {
    BLOCK_THREAD_BUFFER = 1, /* records that a thread is still adding to; no checksums */
    BLOCK_CHUNK,             /* the records of a thread buffer that filled */
    BLOCK_MODULE,            /* struct module_note, then the path */
    BLOCK_UNLOAD,            /* struct unload_note */
    BLOCK_NAME,              /* the name of the thread `stream`, or of the process if that is 0 */
    BLOCK_LAUNCH,            /* struct launch_note, then the path */
    BLOCK_GAUGES,            /* struct gauge_reading */
    BLOCK_CONTROL,           /* struct control_note */
    BLOCK_MUTED,             /* struct muted_note */
    BLOCK_LIVE,              /* at the start of a segment: the samples that were live, each after its RECORD_ORIGIN */
    BLOCK_CUT,               /* struct cut_note, after those */
    BLOCK_FORK,              /* struct fork_note */
    BLOCK_DROPPED_CALLS,     /* struct dropped_calls_note, then its buckets, then the name of a scope */
    BLOCK_PATCHES,           /* what --trace did to one module: see patch_plan.h */
    BLOCK_THREAD_NAMED,      /* the name that the program gave to `thread_id`, which may have no stream */
    BLOCK_ARGUMENTS,         /* the start of a launched program's command line, with a zero after each word */
};

enum { MAX_ARGUMENTS_LENGTH = 2048 };

/* Added to a stream's number for the thread's sample stream, where it has one. */
#define SAMPLE_STREAM_BIT 0x80000000U

struct block_header {
    uint32_t magic;
    uint32_t kind;
    uint32_t size;           /* of the whole block, this header included */
    _Atomic uint32_t length; /* of the payload. Storing it commits a thread buffer's newest record */
    uint32_t stream;         /* one for each thread, from 1 */
    uint32_t sequence;       /* within the stream, from 0 */
    uint32_t thread_id;
    union {
        uint32_t depth;      /* how many spans were open before the first record */
        uint32_t is_program; /* in a module block: 1 for the executable */
    };
    uint64_t base_ticks; /* what the first record's time is relative to */
    struct clock_pair clock;
    uint64_t thread_handle; /* pthread_self(), which other tracers use as the id */
    char thread_name[16];   /* the kernel's */
    uint32_t payload_checksum;
    uint32_t header_checksum; /* of all the fields before it */
};

struct module_note {
    uint64_t start, end, bias;
    uint64_t noticed_ns;
    uint64_t file_size, file_modified_ns; /* tell builds apart where there is no build id */
    uint32_t index;
    uint32_t build_id_size;
    uint8_t build_id[MAX_BUILD_ID_SIZE];
};

struct unload_note {
    uint64_t dropped_ns;
    uint32_t index;
    uint32_t reserved;
};

/* A program was started: an image with this pid should follow, unless a later note says that the start failed. */
struct launch_note {
    uint64_t time_ns;
    uint32_t pid;
    uint32_t failed;
};

/* Where a forked image comes from. Its free records may name its ancestors' samples. */
struct fork_note {
    uint64_t parent_start_ns;   /* with parent_pid, identifies the parent's image */
    uint64_t parent_ticks;      /* of the parent's last record before the fork, or 0 */
    uint64_t last_inherited_id; /* the image's own samples have higher ids */
    uint32_t parent_pid;
    uint32_t reserved;
};

/* The process applied a change that `ctl` had made. */
struct control_note {
    uint64_t time_ns;
    struct rate rate;
    uint64_t is_paused;
};

struct muted_note {
    uint64_t time_ns;
    uint64_t function;
};

/* The calls of one function or scope that --keep-slow dropped from the thread `stream`, since the last such note. */
struct dropped_calls_note {
    uint64_t function;                /* 0 for a scope or a manual span */
    uint64_t first_ticks, last_ticks; /* when the first and the last of them began */
    uint64_t calls;                   /* a fiber's call counts once here, and once for each piece in the buckets */
    uint64_t total_ticks, max_ticks;
    uint64_t example_ticks; /* if not 0, the one that began then is in the stream after all, as a typical call */
    uint32_t bucket_count, name_length;
};

struct duration_bucket {
    uint32_t index; /* of a duration in ticks: see histogram.h */
    uint32_t count;
};

/* The live samples were listed between these two moments. */
struct cut_note {
    uint64_t begin_ticks;
    struct clock_pair end;
};

/* What the kernel and the allocator say of a process, in bytes. The last four are jemalloc's. */
enum gauge { GAUGE_RSS, GAUGE_ALLOCATED, GAUGE_ACTIVE, GAUGE_RESIDENT, GAUGE_RETAINED, GAUGE_KINDS };
#define GAUGE_UNKNOWN UINT64_MAX
/* A busy process takes a reading at least this often, until it has taken thousands. */
#define MAX_READING_INTERVAL_NS 250000000

struct gauge_reading {
    uint64_t time_ns;
    uint64_t bytes[GAUGE_KINDS];
};

/* A longer payload of BLOCK_GAUGES. */
struct gauge_note {
    struct gauge_reading reading;
    uint64_t anonymous_rss; /* the part of RSS that is not files or shared memory, or 0 if that is unknown */
};

_Static_assert(sizeof(struct manifest) == 760, "the manifest's layout is fixed");
_Static_assert(sizeof(struct image_header) == 2720, "the image header's layout is fixed");
_Static_assert(sizeof(struct block_header) == 88, "the block header's layout is fixed");

static inline uint8_t *block_payload(struct block_header *block)
{
    return (uint8_t *)(block + 1);
}
