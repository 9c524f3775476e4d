/* Has the library in another process carry out a request, loading it there first if need be. */
#pragma once

#include <sys/types.h>

#include "settings/attach_request.h"

struct request_route {
    pid_t pid;
    const char *library;        /* the absolute path of ours */
    uint64_t timeout_ns;        /* for finding a safe point, and again for the call */
    bool (*is_cancelled)(void); /* may be NULL */
};

/* Whether the process can be entered. These errors, like the next, call the process "it". */
bool request_check(const struct request_route *route, struct error *error);
/* Fills in the request's size and build id. */
bool request_send(const struct request_route *route, struct attach_request *request, struct error *error);
