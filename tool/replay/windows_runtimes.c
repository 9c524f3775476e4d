#include "tool/replay/windows_runtimes.h"

#include "settings/patterns.h"
#include "tool/symbols/pe/windows_modules.h"

/* Those of mingw, of Microsoft's compiler, of Windows and of wine. */
#define START_UP_FUNCTIONS                                                                                             \
    "*ainCRTStartup,pthread_create_wrapper,__scrt_common_main*,invoke_main*,thread_start*,_beginthread*_trampoline,"   \
    "_threadstart*,_callthreadstart*,BaseThreadInitThunk,RtlUserThreadStart,BaseFiberStart,RtlUserFiberStart,start_"   \
    "fiber"

/* For a program that has symbols and no debug information. */
#define LINKED_FUNCTIONS                                                                                               \
    "*ainCRTStartup,pthread_create_wrapper,__scrt_common_main*,__mingw_*,__pformat*,__*_D2A,__gdtoa,__emutls_*,"       \
    "___w64_mingwthr_*,__do_global_?tors,__main,execute_native_thread_routine*,pre_c_init,pre_cpp_init,_CRT_INIT,_"    \
    "initterm"

bool windows_frame_is_runtime(const struct source_frame *frame)
{
    if (!frame->line)
        return patterns_match(LINKED_FUNCTIONS, text_of(frame->function));
    /* mingw's headers define printf and its like as inline functions. */
    return windows_source_is_runtime(frame->file) || pattern_matches("*/mingw-w64/include/*", frame->file) ||
           pattern_matches("*-w64-mingw32/include/std*.h", frame->file) ||
           pattern_matches("*/VC/Tools/MSVC/*/include/*", frame->file);
}

bool windows_function_starts_up(const char *name)
{
    return patterns_match(START_UP_FUNCTIONS, text_of(name));
}

bool windows_frame_is_allocator(const struct location *location, const struct source_frame *frame)
{
    /* Without a PDB, Microsoft's names for operator new and new[] stay mangled. */
    if (g_str_has_prefix(frame->function, "??2@") || g_str_has_prefix(frame->function, "??_U@"))
        return true;
    return windows_module_is_c_library(location_module(location)) &&
           patterns_match("*alloc,*alloc_base,*alloc_crt,*alloc_dbg,msvcrt_heap_*", text_of(frame->function));
}
