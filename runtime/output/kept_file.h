/* A file of the capture that this process keeps open, whatever the program does to its descriptors.
 * One thread per file, inside a critical section; no allocation. Failures leave their cause in errno. */
#pragma once

#include "os/file.h"

enum { KEPT_NAME_SIZE = 48 };

struct kept_file {
    char name[KEPT_NAME_SIZE];
    int fd;
    struct os_file_id id;
    uint64_t size; /* of what has been written */
};

/* Makes the file whose name is set, unless there is one, and marks it as in use. */
bool kept_file_create(struct kept_file *file);
void kept_file_close(struct kept_file *file);

/* Opens it again if need be. -1 on failure. */
int kept_file_descriptor(struct kept_file *file);

bool kept_file_empty(struct kept_file *file);
/* Leaves an empty file of the same name. Whoever has the old one open can go on reading it, unless this process has
 * lost the right to make files, which its image then says. `spare_name` is used on the way. Not for a vfork child. */
bool kept_file_renew(struct kept_file *file, const char *spare_name);
