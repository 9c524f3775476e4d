#include "backtrace/rule_lookup.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <string.h>
#include <time.h>

#include "backtrace/linux/unwind_table.h"
#include "os/cpu.h"
#include "os/critical.h"
#include "os/fork_page.h"
#include "os/lock.h"
#include "os/process.h"

#define QUOTE(name) #name
#define SYMBOL_NAME(macro) QUOTE(macro)

/* A symbolic value is a term plus an offset, packed into an address that no process can have. */
#define SYMBOLIC (UINT64_C(1) << 63)
enum { TERM_SHIFT = 40, MAX_TERMS = 64, MAX_FORK_PAUSES = 2000 };
enum { TERM_SP, TERM_FP, TERM_LINK, TERM_OTHER_REGISTER, FIRST_LOAD, NO_TERM = MAX_TERMS };

struct value {
    unsigned term;
    int64_t offset;
};

struct lookup {
    const struct module *module;
    uintptr_t address;
    unsigned term_count;
    struct value loaded_from[MAX_TERMS];
    bool has_table;
    union rule rule;
};

struct libunwind {
    __typeof__(unw_create_addr_space) *create_addr_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int, void *);
};

static struct os_lock lock;
static struct libunwind libunwind;
static unw_addr_space_t space;
static _Atomic bool is_usable;
static OS_THREAD_LOCAL bool is_forking;
/* libunwind needs several KiB, which a fiber or a minimal thread may not have. */
static _Alignas(16) char own_stack[64 << 10];

static unw_word_t encode(unsigned term)
{
    return SYMBOLIC | (unw_word_t)term << TERM_SHIFT | UINT64_C(1) << (TERM_SHIFT - 1);
}

static struct value decode(unw_word_t word)
{
    unw_word_t term = (word & ~SYMBOLIC) >> TERM_SHIFT;
    if (!(word & SYMBOLIC) || term >= MAX_TERMS)
        return (struct value){NO_TERM, 0};
    return (struct value){(unsigned)term, (int64_t)(word - encode((unsigned)term))};
}

static int find_procedure(unw_addr_space_t unused, unw_word_t address, unw_proc_info_t *info, int need_tables,
                          void *argument)
{
    (void)unused;
    struct lookup *lookup = argument;
    const struct os_object *object = &lookup->module->object;
    const struct unwind_index *index = unwind_index_of(object);
    if (!index)
        return -UNW_EINVAL;
    unw_dyn_info_t table = {.start_ip = object->start, .end_ip = object->end, .format = UNW_INFO_FORMAT_REMOTE_TABLE};
    table.u.rti.segbase = (unw_word_t)index;
    table.u.rti.table_data = (unw_word_t)index->entries;
    table.u.rti.table_len = index->count * sizeof index->entries[0] / sizeof(unw_word_t);
    lookup->has_table = libunwind.search_table(space, address, &table, info, need_tables, argument) >= 0;
    /* Not UNW_ENOINFO, on which libunwind would guess from the frame pointer. */
    return lookup->has_table ? 0 : -UNW_EINVAL;
}

static void release_procedure(unw_addr_space_t unused, unw_proc_info_t *info, void *argument)
{
    (void)unused, (void)info, (void)argument;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libunwind fixes the signature */
static int find_generated_code(unw_addr_space_t unused, unw_word_t *list, void *argument)
{
    (void)unused, (void)list, (void)argument;
    return -UNW_ENOINFO;
}

static int access_memory(unw_addr_space_t unused, unw_word_t address, unw_word_t *word, int is_write, void *argument)
{
    (void)unused;
    struct lookup *lookup = argument;
    const struct os_object *object = &lookup->module->object;
    if (!is_write && address >= object->start && address < object->end) {
        memcpy(word, (const void *)address, sizeof *word);
        if (CPU_SIGNS_RETURN_ADDRESSES)
            *word = unwind_table_hide_signing(object, lookup->address, address, *word);
        return 0;
    }
    struct value source = decode(address);
    if (is_write || source.term == NO_TERM || lookup->term_count == MAX_TERMS)
        return -UNW_EINVAL;
    lookup->loaded_from[lookup->term_count] = source;
    *word = encode(lookup->term_count++);
    return 0;
}

static int access_register(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *word, int is_write, void *argument)
{
    (void)unused;
    if (is_write)
        return -UNW_EREADONLYREG;
    if (number == CPU_LIBUNWIND_PC)
        *word = ((struct lookup *)argument)->address;
    else if (number == CPU_LIBUNWIND_LINK)
        *word = encode(TERM_LINK);
    else
        *word = encode(number == UNW_REG_SP ? TERM_SP : number == CPU_LIBUNWIND_FP ? TERM_FP : TERM_OTHER_REGISTER);
    return 0;
}

/* Where a value was loaded from, if it is exactly the result of a load. */
static struct value source_of(const struct lookup *lookup, struct value value)
{
    bool is_load = value.term >= FIRST_LOAD && value.term < lookup->term_count && value.offset == 0;
    return is_load ? lookup->loaded_from[value.term] : (struct value){NO_TERM, 0};
}

static union rule classify(const struct lookup *lookup, struct value cfa, struct value pc, struct value fp)
{
    const int64_t word = sizeof(uintptr_t);
    struct value cfa_at = source_of(lookup, cfa);
    struct value pc_at = source_of(lookup, pc);
    struct value fp_at = source_of(lookup, fp);
    bool returns_through_cfa = cfa.term != NO_TERM && pc_at.term == cfa.term;
    bool is_fp_plain = (fp.term == TERM_FP && fp.offset == 0) || fp_at.term == cfa.term;
    struct cpu_frame_shape shape = {cfa.offset, pc_at.offset - cfa.offset,
                                    fp_at.term == cfa.term ? fp_at.offset - cfa.offset : 0};
    if (returns_through_cfa && is_fp_plain && (cfa.term == TERM_SP || cfa.term == TERM_FP))
        return rule_make(cfa.term == TERM_SP ? RULE_FROM_SP : RULE_FROM_FP, shape);
    if (pc.term == TERM_LINK && pc.offset == 0 && is_fp_plain && cfa.term == TERM_SP)
        return rule_make(RULE_IN_LINK, (struct cpu_frame_shape){shape.cfa, 0, shape.fp});
    if (returns_through_cfa && cfa_at.term == TERM_FP && fp_at.term == TERM_FP)
        return rule_make(RULE_REALIGNED, (struct cpu_frame_shape){cfa_at.offset, shape.pc, fp_at.offset});
    if (!CPU_HAS_LINK_REGISTER && cfa_at.term == TERM_SP && pc_at.term == TERM_SP &&
        pc_at.offset == cfa_at.offset + word && fp_at.term == TERM_SP)
        return rule_make(RULE_SIGNAL, (struct cpu_frame_shape){cfa_at.offset, -word, fp_at.offset});
    return (union rule){.kind = RULE_NO_TABLES};
}

static void take_step(void *argument)
{
    struct lookup *lookup = argument;
    unw_cursor_t cursor;
    unw_word_t cfa, pc, fp;
    int outcome = libunwind.init_remote(&cursor, space, lookup) == 0 ? libunwind.step(&cursor) : -1;
    /* With a link register and no table, libunwind guesses the caller, and that cannot be turned off. */
    if (!lookup->has_table)
        return;
    if (outcome == 0)
        lookup->rule.kind = RULE_OUTERMOST;
    else if (outcome > 0 && libunwind.get_reg(&cursor, UNW_REG_SP, &cfa) == 0 &&
             libunwind.get_reg(&cursor, UNW_REG_IP, &pc) == 0 && libunwind.get_reg(&cursor, CPU_LIBUNWIND_FP, &fp) == 0)
        lookup->rule = classify(lookup, decode(cfa), decode(pc), decode(fp));
}

static void lock_libunwind(void)
{
    /* _Fork and clone skip the fork handlers, so another thread may have been inside libunwind's locks. */
    if (!os_lock(&lock, LOCK_LIBUNWIND))
        is_usable = false;
}

/* The wait is bounded, because a later fork handler may itself be waiting for a lock that this thread holds. */
static void lock_between_forks(void)
{
    const struct timespec pause = {.tv_nsec = 50000};
    for (int pauses = 0;; pauses++) {
        if (!os_fork_page.forks_under_way || is_forking || pauses >= MAX_FORK_PAUSES) {
            lock_libunwind();
            if (!os_fork_page.forks_under_way || is_forking || pauses >= MAX_FORK_PAUSES)
                return;
            os_unlock(&lock);
        }
        nanosleep(&pause, NULL);
    }
}

union rule rule_lookup(const struct module *module, uintptr_t address)
{
    static struct lookup lookup;
    os_critical_enter();
    lock_between_forks();
    lookup.module = module;
    lookup.address = address;
    lookup.term_count = FIRST_LOAD;
    lookup.has_table = false;
    lookup.rule = (union rule){.kind = RULE_NO_TABLES};
    if (is_usable)
        cpu_call_on_stack(take_step, &lookup, own_stack + sizeof own_stack);
    union rule rule = lookup.rule;
    os_unlock_critical(&lock);
    return rule;
}

static bool find_function(void *library, const char *name, void *slot)
{
    void *function = dlsym(library, name);
    memcpy(slot, (const void *)&function, sizeof function);
    return function != NULL;
}

static bool open_library(struct libunwind *found)
{
    /* Local, because its _Unwind_* functions would take the place of libgcc's in a C program that loads C++. */
    void *library = dlopen(CPU_LIBUNWIND, RTLD_NOW | RTLD_LOCAL);
    if (library && find_function(library, SYMBOL_NAME(unw_create_addr_space), (void *)&found->create_addr_space) &&
        find_function(library, SYMBOL_NAME(unw_set_caching_policy), (void *)&found->set_caching_policy) &&
        find_function(library, SYMBOL_NAME(unw_init_remote), (void *)&found->init_remote) &&
        find_function(library, SYMBOL_NAME(unw_step), (void *)&found->step) &&
        find_function(library, SYMBOL_NAME(unw_get_reg), (void *)&found->get_reg) &&
        find_function(library, SYMBOL_NAME(UNW_OBJ(dwarf_search_unwind_table)), (void *)&found->search_table))
        return true;
    dlerror();
    return false;
}

static void configure_space(void)
{
    libunwind.set_caching_policy(space, UNW_CACHE_NONE);
}

bool rule_lookup_load(void)
{
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = release_procedure,
                                        .get_dyn_info_list_addr = find_generated_code,
                                        .access_mem = access_memory,
                                        .access_reg = access_register};
    struct libunwind found;
    if (is_usable || !open_library(&found))
        return is_usable;
    lock_libunwind();
    if (!space) {
        libunwind = found;
        space = libunwind.create_addr_space(&accessors, 0);
        /* libunwind's first call opens a pipe that we do not need, on the descriptors that the program would get next.
         * It works without the pipe if it cannot open one. */
        if (space && !os_run_without_descriptors(configure_space))
            configure_space();
        is_usable = space != NULL;
    }
    os_unlock(&lock);
    return is_usable;
}

bool rule_lookup_is_usable(void)
{
    /* In a forked child, taking the lock reveals whether another thread held it at the fork. */
    os_critical_enter();
    lock_libunwind();
    os_unlock_critical(&lock);
    return is_usable;
}

uintptr_t rule_lookup_function_start(uintptr_t address)
{
    struct os_object object;
    const struct unwind_index *index = os_find_object(address, &object) ? unwind_index_of(&object) : NULL;
    return index ? (uintptr_t)index + (uintptr_t)(intptr_t)unwind_index_find(index, address)->function : 0;
}

void rule_lookup_before_fork(void)
{
    is_forking = true;
    lock_libunwind();
    os_unlock(&lock);
}

void rule_lookup_after_fork(void)
{
    is_forking = false;
}
