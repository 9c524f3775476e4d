/* A file that the command adds to a capture: a preamble whose checksum covers all of it, and then one GVariant. */
#pragma once

#include <glib.h>

#include "format/checksum.h"

/* `*contents` is NULL unless the file is valid. An absent file counts as PREAMBLE_VALID. */
enum preamble_status sealed_file_read(int directory_fd, const char *name, const char *magic, const char *type,
                                      GVariant **contents);

struct sealed_file {
    int directory_fd;
    const char *name, *magic;
    uint32_t version;
};

/* The file appears atomically. Consumes a floating reference. On failure errno has the cause. */
bool sealed_file_write(const struct sealed_file *file, GVariant *contents, bool replaces);
