/* Every lock of the library, in the order in which a thread may take them: only one that is listed after all that it
 * holds. A build with assertions checks this. os_lock_briefly is exempt, since it gives up instead of deadlocking. */
#pragma once

enum lock_rank {
    /* The profile API, which no signal handler may call. */
    LOCK_FRAME_NAMES,   /* alloc/frame_names.c: addresses that have been named */
    LOCK_TYPE_NAMES,    /* alloc/type_names.c: types that have been inferred */
    LOCK_PROFILE_FETCH, /* alloc/profile.c: the results of the last fetch */

    /* These are held with signals unblocked, since blocking them would cost more than the work. The thread's
     * re-entrancy guard keeps a signal handler away from them, but the handler may still exit, exec or fork. So they
     * come before LOCK_RECORDING. */
    LOCK_THREAD_PROFILE, /* alloc/profile.c: one thread's samples */
    LOCK_POOLS,          /* alloc/pools.c: which samples belong to which pool */
    LOCK_LIVE_SHARD,     /* alloc/live.c: a part of the live table */
    LOCK_SAMPLE_COPIES,  /* alloc/sample_log.c: the copies of live samples that a ring needs */
    LOCK_FIBERS,         /* runtime/trace/fibers.c: the spans of suspended fibers */
    LOCK_CODE_TABLE,     /* runtime/trace/code_table.c: a table of functions or call sites */

    /* The rest are held only in a critical section. */
    LOCK_RECORDING,        /* runtime/lifecycle/recording.h: opening and ending a recording */
    LOCK_PATCHES,          /* runtime/patch/patches.c: the plans of --trace */
    LOCK_SELECTION,        /* runtime/trace/selection.c: functions that are selected by name */
    LOCK_MUTE,             /* runtime/trace/mute.c: muted functions, and patching */
    LOCK_CONTROL,          /* runtime/output/notes.c: the last change by `ctl` that was written */
    LOCK_NOTES,            /* runtime/output/notes.c: the modules that were written */
    LOCK_GAUGES,           /* runtime/output/gauges.c: the source of RSS readings */
    LOCK_THREAD_POOL,      /* runtime/trace/thread.c: the thread states, and their buffers */
    LOCK_RING,             /* runtime/output/ring.c: the segments */
    LOCK_MAPPINGS,         /* alloc/linux/mappings.c: the program's live mappings, which the ring lists */
    LOCK_RING_DESCRIPTORS, /* runtime/output/ring.c: descriptors that a forked child must not inherit */
    LOCK_IMAGE_FILE,       /* runtime/output/image_file.c: every write to the capture */
    LOCK_LINK_MAPS,        /* os/linux/symbol_binding.c: a search of the loader's list, against dlclose */

    /* Nothing is taken while one of these is held. */
    LOCK_FILE_PATHS,   /* runtime/output/capture_file.c: buffers for paths */
    LOCK_COMMAND_PATH, /* runtime/output/command.c: where the command is */
    LOCK_MODULES,      /* backtrace/modules.c: the loaded modules */
    LOCK_MESSAGE,      /* runtime/output/message.c: the buffer for a line */
};
