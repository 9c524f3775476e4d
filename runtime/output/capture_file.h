/* A file of the capture that this process keeps open, whatever the program does to its descriptors.
 * One thread per file, inside a critical section; no allocation. Failures leave their cause in errno. */
#pragma once

#include "os/file.h"

enum { CAPTURE_FILE_NAME_SIZE = 48 };

struct capture_file {
    char name[CAPTURE_FILE_NAME_SIZE];
    int fd;
    struct os_file_id id;
    uint64_t size; /* of what has been written */
};

/* Updates capture.path, if the capture has been moved or renamed. Opening a file does so too. */
void capture_file_find_directory(void);

/* Creates the file whose name is set, and locks it as in use. Fails if it exists. */
bool capture_file_create(struct capture_file *file);
void capture_file_close(struct capture_file *file);

/* Opens it again if need be. -1 on failure. */
int capture_file_descriptor(struct capture_file *file);

bool capture_file_empty(struct capture_file *file);
/* Replaces the file with an empty one, made as `spare_name` and renamed, so that readers can finish the old one. If
 * this process may no longer create files, it truncates the file and sets a condition. Not for a vfork child. */
bool capture_file_renew(struct capture_file *file, const char *spare_name);
