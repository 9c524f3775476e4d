/* A capture as read from disk: its processes, their threads and modules, and where their records are. Times are
 * nanoseconds since the recording began. Names are printable (see formatting.h). */
#pragma once

#include <glib.h>

#include "os/error.h"
#include "tool/capture/image_index.h"
#include "tool/symbols/arrays.h"
#include "tool/symbols/binary.h"

/* Added to a pid or tid that is already in use, to make it unique. It is larger than any real id, and a round number,
 * so the original id is still readable in the sum. */
#define REPEATED_ID_STEP 10000000U

enum { MAX_OPEN_CALLS_KEPT = 32 };

/* Counted by the last replay. Estimates are sums of sample weights. */
struct totals {
    uint64_t calls; /* includes named spans; a resumed call counts once */
    uint64_t samples, frees;
    double count, bytes; /* heap estimates, without custom allocators' blocks */
    uint64_t custom_samples;
    uint64_t mappings;           /* not counted in `samples` */
    uint64_t unfinished_watches; /* --keep-slow calls whose first records were not yet written */
    uint64_t deep_stacks, broken_stacks;
    uint64_t lost_chunks;
    uint64_t stall_ns;
};

struct recorded_thread {
    struct process *process;
    uint32_t index; /* among all the capture's threads */
    uint32_t stream, tid;
    uint64_t handle; /* pthread_self() */
    const char *name;
    GPtrArray *chunks;        /* of struct block_entry, in order */
    GPtrArray *sample_chunks; /* the same for its sample stream, if it has one */
    uint64_t start_ns;
    bool has_forked; /* in a forked child, it continues the parent's thread that called fork */

    /* Set by a replay. */
    struct totals totals;
    uint64_t end_ns;
    bool has_events;
    uint32_t open_count;                         /* calls whose ends are not in the capture */
    const char *open_calls[MAX_OPEN_CALLS_KEPT]; /* innermost first */
};

struct recorded_module {
    struct module_note note;
    struct binary_identity identity;
    uint64_t dropped_ns; /* CLOCK_MONOTONIC, like the note's; UINT64_MAX if never */
    bool is_program;     /* always false in a capture from an earlier version */
};

enum ending {
    ENDING_UNKNOWN,
    ENDING_RUNNING,
    ENDING_EXIT,
    ENDING_SIGNAL,
    ENDING_EXEC,
    ENDING_CLOSED,   /* by spall_auto_quit */
    ENDING_SNAPSHOT, /* it was running when this copy was made */
};

/* A process's place among forks: see heirs.h. An end is UINT64_MAX while the process runs. */
struct ancestry {
    struct fork_note note;  /* zero unless it was forked */
    struct process *parent; /* NULL if the capture does not have it */
    uint64_t fork_ns;       /* after the parent's last record before the fork, and before its next */
    GPtrArray *heirs;       /* the longest lasting first; NULL if there are none */
    uint64_t own_end_ns;
    uint64_t last_end_ns; /* of the last of it, its heirs and theirs */
    /* That last one execs, or outlasts its parent barely or only presumably. It has not leaked what its parent freed.
     */
    bool skips_freed_blocks;
    bool is_heir;
    bool leaves_at_once; /* it ended just after it had forked its heir */
};

/* One process image. */
struct process {
    struct capture *capture;
    uint32_t index;
    char *file_name;
    struct image_index file;
    bool is_in_use;
    bool has_changed; /* the file no longer matches its seal */

    const char *name;
    uint32_t pid;
    uint32_t shown_pid; /* unique in the capture, unlike `pid`, which exec keeps */
    uint64_t start_ns;
    uint64_t end_ns;          /* when it or its recording ended, or else the last time it is known to have run */
    uint64_t last_written_ns; /* the same, without what `run` saw from outside */
    enum ending ending;
    int ending_code;       /* the exit status or the signal */
    const char *exec_path; /* with ENDING_EXEC, if known */

    struct ancestry ancestry;

    struct cut_note cut;   /* zero unless a ring has dropped something */
    uint64_t kept_from_ns; /* the events before this time were dropped */

    GArray *clock;
    GArray *control_notes; /* of struct control_note, in order of time */
    GArray *muted;         /* of struct muted_note, whose times are still CLOCK_MONOTONIC */
    GArray *modules;
    GArray *readings; /* of struct gauge_reading, in order of time */
    GArray *watched;  /* of struct period, in order: `run` kept finding the same RSS */
    GPtrArray *threads;
    struct totals totals;
    uint64_t top_anonymous_rss;

    /* Set by a replay. */
    const char *hidden_allocator; /* the name of one that was not hooked, or NULL */
    double most_known_bytes;      /* the peak of the heap, with its overhead, and the mappings together */
};

struct unrecorded_launch {
    const char *path;
    bool is_loss;
    bool is_pending; /* so recent that its image may still appear */
};

struct capture {
    char *path;
    int directory_fd, manifest_fd;
    struct manifest manifest; /* zero where it is damaged */
    size_t manifest_size;
    bool is_live;    /* some process may be writing to it */
    bool is_growing; /* a process is starting, and its image has not been read */
    bool has_manifest, has_damaged_names, has_changed_manifest, has_damaged_rss;
    uint64_t origin_ns;        /* CLOCK_MONOTONIC */
    uint64_t opened_ns;        /* CLOCK_MONOTONIC, just before the first read */
    uint64_t size;             /* in bytes */
    uint64_t kept_from_ns;     /* under --ring, no process has lost an event after this time */
    uint64_t dropped_until_ns; /* the ring has dropped whole processes that ended by this time */

    GPtrArray *processes; /* in order of start */
    GPtrArray *threads;
    GArray *unrecorded_launches;
    GArray *rss_records;
    GPtrArray *missing_files; /* sealed files that are gone, and files that cannot be read */

    GVariant *seals, *saved_symbols; /* from the names file, or NULL */
    struct totals totals;
    GPtrArray *muted_names; /* sorted and distinct; set by a replay */

    /* Set by a replay: functions that were open at a sample whose backtrace lacks them. See call_check.c. */
    GPtrArray *overlong_names; /* the call had probably ended unseen */
    GPtrArray *merged_names;   /* the backtrace names another function in its place */
};

/* `path` is the capture directory, or the timeline beside it. Returns NULL only if nothing can be read. */
struct capture *capture_open(const char *path, struct error *error);
/* Reads only the image in one file and those that it was forked from, however many others there are. */
struct capture *capture_open_lineage(const char *path, const char *image_name, struct error *error);
/* Maps app.spall to app.capture, and app.spall.old to app.capture.old. Returns a new string. */
char *capture_find_directory(const char *path);
/* Whether `path` is a file that has no capture beside it. */
bool capture_is_lone_file(const char *path);
void capture_close(struct capture *capture);

static inline bool capture_is_from_windows(const struct capture *capture)
{
    return capture->manifest.flags & MANIFEST_WINDOWS;
}

bool capture_has_running(const struct capture *capture);
uint64_t capture_duration(const struct capture *capture);
/* The executable of the first process's last image, or NULL if none of its addresses was recorded. */
const struct recorded_module *capture_program(const struct capture *capture);

/* Returns a floating GVariant with the seal (see names_file.h) of each file that can no longer change. */
GVariant *capture_make_seals(const struct capture *capture);

/* Whether every allocation that reached the library was recorded, rather than sampled. */
bool process_is_exact(const struct process *process);
bool capture_is_exact(const struct capture *capture);

void totals_add(struct totals *sum, const struct totals *part);

static inline uint64_t capture_time(const struct capture *capture, uint64_t monotonic_ns)
{
    return monotonic_ns > capture->origin_ns ? monotonic_ns - capture->origin_ns : 0;
}
