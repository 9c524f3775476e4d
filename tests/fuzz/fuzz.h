/* What the libFuzzer targets share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Puts a file into this process's scratch capture, and returns the capture's path. */
const char *fuzz_put_file(const char *name, const void *data, size_t size);

/* Opens the scratch capture and does to it all that the commands do. */
void fuzz_read_capture(const char *path);
