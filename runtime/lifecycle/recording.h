/* The recording that this process takes part in, and how its image is opened and closed.
 * Any thread, holding recording.lock; no allocation. Only runtime/lifecycle/ changes it. */
#pragma once

#include "os/lock.h"
#include "runtime/trace/thread.h"

/* Decides what spall_auto_init does with a recording that is already open. */
enum opener {
    OPENED_BY_NOBODY,      /* there is none */
    OPENED_UNNAMED,        /* by SPALL_ALLOC_RATE alone, so it takes the name that the program asks for */
    OPENED_BY_ENVIRONMENT, /* under a name that the user chose, which it keeps */
    OPENED_BY_REQUEST,     /* by spall_auto_init, so it ends and another begins */
    OPENED_BY_ATTACH,      /* by `spall-alloc attach`, which also chose the name */
};

struct recording {
    struct os_lock lock; /* guards the rest; never held across a call into the loader */
    enum opener opener;
    uint64_t seed;
    uint64_t sampling_seed; /* differs between processes, and repeats between runs only if a seed was given */
    struct settings settings;
    struct error error; /* too large for a fiber's stack */
    char process_name[NAME_CAPACITY];
};
extern struct recording recording OS_HIDDEN;

/* Opens an image in the capture that has been created or joined. If that fails, says so and drops the recording. */
bool recording_open_image(enum opener by, uint32_t flags);
void recording_close_image(void);
/* Closes the image and leaves the capture. */
void recording_drop(void);

/* Whether a program that is started with the present environment will join the recording. Needs no lock. */
bool recording_is_inherited(void);
