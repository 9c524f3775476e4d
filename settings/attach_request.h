/* What `spall-alloc attach` asks of the library. It writes a request into the process, and makes one of its threads
 * call ATTACH_ENTRY with it. */
#pragma once

#include "format/code_change.h"
#include "settings/settings.h"

#define ATTACH_ENTRY "spall_attach_entry"

enum attach_action {
    ATTACH_BEGIN, /* start to record */
    ATTACH_END,   /* end the recording, and give the program its own functions back */
};

enum attach_answer {
    ANSWER_FAILED,
    ANSWER_DONE,
    ANSWER_AGAIN, /* the patches of an attach that was killed have to be removed first */
};

struct attach_request {
    /* The process may have another version of the library. So these fields never change, and it checks the first two.
     */
    uint64_t size;
    uint8_t build_id[MAX_BUILD_ID_SIZE]; /* of the command's library, padded with zeros */
    uint64_t answer;
    struct error error; /* unless it is done, the reason, which calls the process "it" */

    uint32_t action;
    bool has_linked_allocator;
    char capture[OS_PATH_SIZE];
    struct settings settings;
    struct code_changes changes; /* part of the answer */
};
