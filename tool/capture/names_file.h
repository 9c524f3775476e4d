/* The `names` file, which an export adds to a capture. It holds the names of the addresses and the inferred types, so
 * that the binaries and sources are no longer needed. It also holds a seal for each file: checksums of the bytes that
 * changed during the recording and so had none. */
#pragma once

#include <glib.h>

#include "format/checksum.h"
#include "tool/types/known_types.h"

/* Per file: its name, its `mutable_checksum`, and the offset and checksum of each thread buffer. */
#define SEALS_TYPE "a(ayta(tt))"
/* Per binary: its key, and per address the offset, whether it is a function's start, and the frames (function,
 * file, line, signature); then its inferred types. An empty function is unknown. A function's alias, if it has one,
 * follows its terminating zero. */
#define SYMBOLS_TYPE "a(aya(tba(ayayuy))" KNOWN_TYPES_TYPE ")"

/* Reads the two parts. They are NULL unless the file is valid. An absent file counts as PREAMBLE_VALID. */
enum preamble_status names_file_read(int directory_fd, GVariant **seals, GVariant **symbols);

/* Replaces the file atomically. Consumes floating references. On failure errno has the cause. */
bool names_file_write(int directory_fd, GVariant *seals, GVariant *symbols);
