/* What the libFuzzer targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Puts a file into this process's scratch capture, and returns the capture's path. */
const char *fuzz_put_file(const char *name, const void *data, size_t size);

/* Does all that the commands do to a capture, to another tool's .spall, or to both merged. Either may be NULL. */
void fuzz_read(const char *capture_path, const char *foreign_path);
