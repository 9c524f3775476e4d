/* Recognises Windows' own DLLs and the compilers' runtimes by their paths. A DLL's name may be in any letter case. */
#pragma once

#include <stdbool.h>

/* msvcrt or the UCRT, which has malloc. */
bool windows_module_is_c_library(const char *path);
/* One of the DLLs that start processes, threads and fibers. */
bool windows_module_is_kernel(const char *path);
/* Any of those, or the runtime of C++, Fortran, Ada, Rust, OpenMP or pthreads. */
bool windows_module_is_runtime(const char *path);
/* Those, and whatever else is in the Windows folder. */
bool windows_module_is_system(const char *path);
/* Our own library. */
bool windows_module_is_profiler(const char *path);

/* Whether a source file is part of the runtime that a compiler links into each program. */
bool windows_source_is_runtime(const char *path);
