/* The `names` file, which commands add to a capture. It holds the names of the addresses and the inferred types, so
 * that the binaries and sources are no longer needed. It also holds a seal for each file: checksums of the bytes that
 * changed during the recording and so had none. */
#pragma once

#include <glib.h>

#include "format/checksum.h"
#include "tool/types/known_types.h"

/* Per file: its name, its `mutable_checksum`, and the offset and checksum of each thread buffer. */
#define SEALS_TYPE "a(ayta(tt))"
/* Per binary: its key, and per address the offset, whether it is a function's start, and the frames (function,
 * file, line, signature); then its inferred types. An empty function is unknown. The function and the file are string
 * pairs (tool/symbols/string_pair.h): the function with any alias, and the first file perhaps with FINAL_MARK. */
#define SYMBOLS_TYPE "a(aya(tba(ayayuy))" KNOWN_TYPES_TYPE ")"
/* The frames lack something, although the binary's debug information was all read. */
#define FINAL_MARK "final"

struct capture;

/* Reads the two parts. They are NULL unless the file is valid. An absent file counts as PREAMBLE_VALID. */
enum preamble_status names_file_read(int directory_fd, GVariant **seals, GVariant **symbols);

/* Replaces the file atomically. Consumes floating references. On failure errno has the cause. */
bool names_file_write(const struct capture *capture, GVariant *seals, GVariant *symbols);

/* Whether a command that was asked only to read the capture may save names in it: the capture is this user's, it is
 * not marked read-only, and any names file could be read. A capture of an earlier format that has names is left as it
 * is. */
bool names_file_may_update(const struct capture *capture);
/* Replaces the symbols and keeps the seals, unless another command has written the file since the capture was opened,
 * or is writing it. Consumes a floating reference. */
void names_file_update(const struct capture *capture, GVariant *symbols);

/* Whether two parts of a names file have the same bytes. Either may be NULL. */
bool names_file_is_same(GVariant *a, GVariant *b);
