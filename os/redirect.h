/* Sends the calls of a library's exported functions to ours, without our exporting their names. A program that looks
 * for such a function therefore finds it only if it would without us.
 * One thread at a time, at start-up, inside a critical section; no allocation. */
#pragma once

#include "os/loader.h"

struct os_redirection {
    uintptr_t original, replacement;
    const void *symbol;
};

/* Fills in all but `replacement`. False unless the program's calls of `name` go to this library. */
bool os_redirection_find(const struct os_object *library, const char *name, struct os_redirection *redirection);

/* Changes the references that the loader has bound, and what it and dlsym will answer from now on. The library's own
 * calls still go to the originals, and so do those of `exempt`. False if the system refused a change. */
bool os_redirect(const struct os_object *library, const struct os_object *exempt,
                 const struct os_redirection *redirections, size_t count);
