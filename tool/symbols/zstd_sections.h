/* Debug sections that are compressed with zstd, which libelf reads only from version 0.189 on, and only if it was built
 * to. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

/* Whether the file has such a section, and libelf cannot decompress it. */
bool zstd_sections_are_unreadable(Elf *elf);

/* If so, closes `fd` and returns a descriptor of a copy in memory that has them decompressed. Otherwise, or if that
 * fails, returns `fd`. */
int zstd_sections_expand(int fd);
