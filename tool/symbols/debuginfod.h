/* Downloads a file by its build id, from the servers in DEBUGINFOD_URLS. */
#pragma once

enum debuginfod_file { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUG_FILE };

/* Returns a new string, the file's path in the cache. NULL if no server is set, or none has the file. */
char *debuginfod_fetch(enum debuginfod_file kind, const char *build_id);

/* Why the servers that are set cannot be asked, or NULL. */
const char *debuginfod_error(void);
