#include "runtime/hooks/linux/bypass.h"

#include "os/critical.h"
#include "os/loader.h"
#include "runtime/output/image.h"
#include "runtime/output/phase.h"

void bypass_check_bindings(void)
{
    os_critical_enter();
    if (phase_now() == PHASE_RECORDING &&
        (os_any_object_binds_to_libc("malloc") || os_any_object_binds_to_libc("mmap") ||
         os_any_object_binds_to_libc("mmap64") || os_any_object_binds_to_libc("__cyg_profile_func_enter")))
        image_note_condition(CONDITION_MALLOC_BYPASSED);
    os_critical_leave();
}
