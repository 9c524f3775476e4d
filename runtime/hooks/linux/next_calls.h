/* The definitions that come after ours of the libc calls that this folder interposes.
 * Any thread; no allocation; signal-safe once the library's constructors have run. */
#pragma once

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "os/compiler.h"

/* clang-format off */
#define EACH_CALL(X) \
    X(execve) X(execvpe) X(fexecve) X(execveat) X(posix_spawn) X(posix_spawnp) X(system) X(popen) \
    X(_exit) X(quick_exit) X(daemon) X(dlclose) X(fcntl) X(mlockall) X(pthread_setname_np) X(prctl)
/* clang-format on */

#define DECLARE_NEXT(name) __typeof__(name) *name;
struct next_calls {
    EACH_CALL(DECLARE_NEXT)
};

const struct next_calls *next_calls(void);

/* Exports `function` under one version of a libc symbol: "name@@VERSION" for the default one, or "name@VERSION" for one
 * that dlsym and new programs do not find. exports.map must have the version, and hides names that start with
 * "versioned_". */
#define EXPORT_VERSION(function, symbol) __asm__(".symver " #function ", " symbol)
