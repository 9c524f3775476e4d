/* The names of a capture's files. Any thread; no allocation. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "format/layout.h"

static inline bool has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* The temporary number of a new ring file, until it is renamed over an old one. */
enum { RING_SPARE_FILE = RING_FILES };

struct ring_file_name {
    char text[48];
};

static inline struct ring_file_name ring_file_name(const char *image_name, int number)
{
    struct ring_file_name name;
    int stem = (int)(strlen(image_name) - strlen(IMAGE_SUFFIX));
    snprintf(name.text, sizeof name.text, "%.*s-%d" RING_SUFFIX, stem, image_name, number);
    return name;
}
