/* Chooses the format of an export from the name of its file. */
#pragma once

#include <stdbool.h>

/* In the order of the choices of --format. */
enum export_format_id { FORMAT_SPALL, FORMAT_SPALL_NATIVE, FORMAT_CHROME, FORMAT_PPROF, FORMAT_FOLDED, FORMAT_CSV };

/* Letter case is ignored, and a name that suggests nothing gives spall. If it suggests a format that `export` does not
 * write, this prints an error and returns false. */
bool export_format_of_name(const char *path, int *format);
