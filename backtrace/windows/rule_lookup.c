/* Reads .pdata and .xdata, which describe each function by the steps of its prologue, last step first. The system's own
 * functions for this take a lock, and would fault on a damaged stack. */
#include "backtrace/rule_lookup.h"

#include "os/windows/pe.h"

enum { FRAME_POINTER = 5, WORD_SIZE = 8, FRAME_OFFSET_UNIT = 16, IS_INDIRECT = 1, MAX_CHAIN = 32 };

enum operation {
    PUSH_REGISTER,
    ALLOCATE_LARGE,
    ALLOCATE_SMALL,
    SET_FRAME_POINTER,
    SAVE_REGISTER,
    SAVE_REGISTER_FAR,
    EPILOGUE,
    SAVE_VECTOR = 8,
    SAVE_VECTOR_FAR,
};

union step {
    struct {
        uint8_t end_offset;
        uint8_t operation : 4, operand : 4;
    };
    uint16_t value; /* in the slots that follow some operations */
};

struct unwind_info {
    uint8_t version : 3, flags : 5;
    uint8_t prologue_size, slot_count;
    uint8_t frame_register : 4, frame_offset : 4;
    union step slots[];
};

/* Offsets count from the stack pointer at the end of the prologue. */
struct frame {
    int64_t size;
    bool has_frame_pointer;
    int64_t frame_pointer; /* where it points */
    bool saves_fp;
    int64_t saved_fp;
};

static const RUNTIME_FUNCTION *find_function(const struct os_object *object, uintptr_t address)
{
    struct pe_table table = pe_table(object->start, IMAGE_DIRECTORY_ENTRY_EXCEPTION);
    const RUNTIME_FUNCTION *functions = table.start;
    for (size_t low = 0, high = table.size / sizeof *functions; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address - object->start < functions[middle].BeginAddress)
            high = middle;
        else if (address - object->start >= functions[middle].EndAddress)
            low = middle + 1;
        else
            return &functions[middle];
    }
    return NULL;
}

static const void *inside(const struct os_object *object, uintptr_t address, size_t size)
{
    return address + size <= object->end ? (const void *)address : NULL;
}

static const struct unwind_info *info_of(const struct os_object *object, const RUNTIME_FUNCTION *function)
{
    if (function->UnwindData & IS_INDIRECT)
        function = inside(object, object->start + function->UnwindData - IS_INDIRECT, sizeof *function);
    const struct unwind_info *info =
        function ? inside(object, object->start + function->UnwindData, sizeof *info) : NULL;
    return info && inside(object, (uintptr_t)info->slots, info->slot_count * sizeof *info->slots) ? info : NULL;
}

/* For a chained entry: the one whose prologue ran before its own. NULL if that is not inside the module. */
static const RUNTIME_FUNCTION *parent_of(const struct os_object *object, const struct unwind_info *info)
{
    uintptr_t after_slots = (uintptr_t)&info->slots[info->slot_count + info->slot_count % 2];
    return inside(object, after_slots, sizeof(RUNTIME_FUNCTION));
}

/* 0 for a step that no rule can express, such as the frame of an interrupt. */
static unsigned slots_of(union step step)
{
    static const uint8_t counts[16] = {[PUSH_REGISTER] = 1,     [ALLOCATE_LARGE] = 2, [ALLOCATE_SMALL] = 1,
                                       [SET_FRAME_POINTER] = 1, [SAVE_REGISTER] = 2,  [SAVE_REGISTER_FAR] = 3,
                                       [EPILOGUE] = 1,          [SAVE_VECTOR] = 2,    [SAVE_VECTOR_FAR] = 3};
    return counts[step.operation] + (step.operation == ALLOCATE_LARGE && step.operand ? 1U : 0U);
}

static void undo_step(struct frame *frame, const struct unwind_info *info, const union step *step)
{
    unsigned slots = slots_of(*step);
    int64_t amount = slots == 3   ? step[1].value | (int64_t)step[2].value << 16
                     : slots == 2 ? step[1].value * WORD_SIZE
                                  : 0;
    bool is_save = step->operation == SAVE_REGISTER || step->operation == SAVE_REGISTER_FAR;
    if ((is_save || step->operation == PUSH_REGISTER) && step->operand == FRAME_POINTER) {
        frame->saves_fp = true;
        frame->saved_fp = is_save ? amount : frame->size;
    }
    if (step->operation == PUSH_REGISTER)
        frame->size += WORD_SIZE;
    else if (step->operation == ALLOCATE_SMALL)
        frame->size += (step->operand + 1) * WORD_SIZE;
    else if (step->operation == ALLOCATE_LARGE)
        frame->size += amount;
    /* From here on, offsets count from the stack pointer as it was when the frame pointer was set. */
    if (step->operation == SET_FRAME_POINTER) {
        frame->size = 0;
        frame->has_frame_pointer = true;
        frame->frame_pointer = info->frame_offset * FRAME_OFFSET_UNIT;
    }
}

/* `offset` is how far the function has got. */
static bool undo_prologue(struct frame *frame, const struct unwind_info *info, uintptr_t offset)
{
    for (unsigned at = 0, slots; at < info->slot_count; at += slots) {
        const union step *step = &info->slots[at];
        slots = slots_of(*step);
        if (slots == 0 || at + slots > info->slot_count ||
            (step->operation == SET_FRAME_POINTER && info->frame_register != FRAME_POINTER))
            return false;
        if (step->end_offset <= offset)
            undo_step(frame, info, step);
    }
    return true;
}

static union rule rule_for(struct frame frame)
{
    int64_t cfa = frame.size + WORD_SIZE;
    struct cpu_frame_shape shape = {cfa - frame.frame_pointer, -WORD_SIZE, frame.saves_fp ? frame.saved_fp - cfa : 0};
    if (frame.saves_fp && shape.fp == 0)
        return rule_make(RULE_FP_AT_CFA, (struct cpu_frame_shape){shape.cfa, shape.pc, frame.has_frame_pointer});
    return rule_make(frame.has_frame_pointer ? RULE_FROM_FP : RULE_FROM_SP, shape);
}

static uintptr_t thread_starts[2];

/* Ahead of time, since it takes the loader's lock. */
__attribute__((constructor(102))) static void find_thread_starts(void)
{
    thread_starts[0] = (uintptr_t)win32_find_function(L"ntdll.dll", "RtlUserThreadStart");
    thread_starts[1] = (uintptr_t)win32_find_function(L"ntdll.dll", "LdrInitializeThunk");
}

union rule rule_lookup(const struct os_object *object, uintptr_t address)
{
    const RUNTIME_FUNCTION *function = find_function(object, address);
    uintptr_t start = function ? object->start + function->BeginAddress : 0;
    if (function && (start == thread_starts[0] || start == thread_starts[1]))
        return (union rule){.kind = RULE_OUTERMOST};
    struct frame frame = {0};
    for (int links = 0; function && links < MAX_CHAIN; links++) {
        const struct unwind_info *info = info_of(object, function);
        if (!info || !undo_prologue(&frame, info, links ? UINTPTR_MAX : address - start))
            break;
        if (!(info->flags & UNW_FLAG_CHAININFO))
            return rule_for(frame);
        function = parent_of(object, info);
    }
    return (union rule){.kind = RULE_NO_TABLES};
}

uintptr_t rule_lookup_function_start(uintptr_t address)
{
    struct os_object object;
    const RUNTIME_FUNCTION *function = os_find_object(address, &object) ? find_function(&object, address) : NULL;
    return function ? object.start + function->BeginAddress : 0;
}
