/* The file that an export adds to a capture: the names of its addresses and the types of its blocks, so that it no
 * longer needs the binaries or their sources, and checksums of the bytes that could have none while they were being
 * written. For the command only. */
#pragma once

#include <glib.h>

#include "format/checksum.h"
#include "tool/types/known_types.h"

/* Per file: its name, its loose checksum, and the offset and checksum of each slot. */
#define SEALS_TYPE "a(ayta(tt))"
/* Per binary: its key, and per address the offset, whether it is a function's start, and the frames (function,
 * file, line, signature; an empty function is unknown); then its inferred types. */
#define SYMBOLS_TYPE "a(aya(tba(ayayuy))" KNOWN_TYPES_TYPE ")"

/* The two parts, or a verdict on why not. A file that is absent is PREAMBLE_VALID, with both NULL. */
enum preamble_status names_file_read(int folder, GVariant **seals, GVariant **symbols);

/* Replaces the file in one step. Takes floating references. On failure errno has the cause. */
bool names_file_write(const char *capture_path, GVariant *seals, GVariant *symbols);
