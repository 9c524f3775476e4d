/* The names of a capture's files. Any thread; no allocation. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "format/checksum.h"
#include "format/layout.h"

static inline bool has_suffix(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

/* Whether the first `length` bytes of a name end in .spall, in any letter case. */
static inline bool has_timeline_suffix(const char *name, size_t length)
{
    const size_t suffix_length = strlen(TIMELINE_SUFFIX);
    bool is_equal = length >= suffix_length;
    for (size_t i = 0; is_equal && i < suffix_length; i++) {
        char letter = name[length - suffix_length + i];
        is_equal = (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) == TIMELINE_SUFFIX[i];
    }
    return is_equal;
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

struct leaks_file_name {
    char text[48];
};

static inline struct leaks_file_name leaks_file_name(const char *image_name)
{
    struct leaks_file_name name;
    snprintf(name.text, sizeof name.text, "%.*s" LEAKS_SUFFIX, (int)(strlen(image_name) - strlen(IMAGE_SUFFIX)),
             image_name);
    return name;
}

struct binary_copy_name {
    char text[24];
};

/* The name of the capture's copy of a module's file, if there is one. */
static inline struct binary_copy_name binary_copy_name(const struct module_note *note, const char *path)
{
    const uint64_t version[] = {note->file_size, note->file_modified_ns};
    uint64_t hash = note->build_id_size ? checksum(note->build_id, sizeof note->build_id, 0)
                                        : checksum(path, strlen(path), checksum(version, sizeof version, 0));
    struct binary_copy_name name;
    snprintf(name.text, sizeof name.text, "%016llx" BINARY_SUFFIX, (unsigned long long)hash);
    return name;
}

static inline bool is_binary_copy_name(const char *name, const char *suffix)
{
    return strspn(name, "0123456789abcdef") == 16 && strcmp(name + 16, suffix) == 0;
}
