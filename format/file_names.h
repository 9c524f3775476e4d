/* The names of the files of an image's ring. Any thread; no allocation. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "format/layout.h"

/* A file that is to take the place of one of the others has this number until then. */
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
