#include "backtrace/added_code.h"

#include "backtrace/linux/eh_frame.h"

struct added_code *_Atomic added_codes;

void added_code_list(struct added_code *code)
{
    code->next = added_codes;
    added_codes = code;
}

bool added_code_find(uintptr_t address, struct os_object *object)
{
    for (const struct added_code *code = LOAD_ACQUIRE(added_codes); code; code = code->next) {
        if (!LOAD_ACQUIRE(code->is_mapped))
            continue;
        *object = code->trampolines;
        if (os_object_holds(object, address))
            return true;
        object->unwind_index = code->island_index;
        if (address >= code->module_start && address < code->module_end &&
            eh_frame_find(object, address, &(struct eh_function){0}))
            return true;
    }
    return false;
}
