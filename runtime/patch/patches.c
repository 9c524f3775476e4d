#include "runtime/patch/patches.h"

#include <stdio.h>
#include <string.h>

#include "format/checksum.h"
#include "os/critical.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/process.h"
#include "runtime/output/image_file.h"
#include "runtime/output/notes.h"
#include "runtime/patch/plan_loading.h"
#include "runtime/patch/stub.h"
#include "settings/trace_patterns.h"

struct os_lock patches_lock;
static const char *wanted_patterns;
static uint64_t wanted_hash;

/* `patched` is NULL for the note that has only the patterns. */
static void write_note(const struct patched_module *patched)
{
    const char *report = patched && patched->plan ? plan_report(patched->plan) : "";
    size_t room = strlen(report) + PATTERNS_SIZE + OS_PATH_SIZE + 256;
    char *text = os_map(room);
    if (!text)
        return;
    int length = patched ? snprintf(text, room, "%c%.*s\n%s%c%u\n%c%s\n", REPORT_MODULE, OS_PATH_SIZE,
                                    patched->module->path, report, REPORT_CHANGED, patched->changed_count, REPORT_ERROR,
                                    patched->failure ? patched->failure : "")
                         : snprintf(text, room, "%c%s\n", REPORT_PATTERNS, wanted_patterns);
    image_file_append(image.serial, &(struct block_header){.kind = BLOCK_PATCHES}, text, (size_t)length);
    os_unmap(text, room);
}

void patches_write_notes(void)
{
    static uint32_t noted_serial;
    os_lock_critical(&patches_lock, LOCK_PATCHES);
    if (noted_serial != image.serial)
        write_note(NULL);
    noted_serial = image.serial;
    for (struct patched_module *patched = patched_modules; patched; patched = patched->next) {
        if (patched->is_wanted && patched->noted_serial != image.serial) {
            write_note(patched);
            patched->noted_serial = image.serial;
        }
    }
    os_unlock_critical(&patches_lock);
}

/* The parent's file has the reports, unless a ring drops it. */
void patches_inherit(void)
{
    if (!patches_follow_loads)
        return;
    image_note_condition(CONDITION_HAS_PATCHES);
    if (image.ring_size)
        patches_write_notes();
}

static bool is_same_file(const struct module *a, const struct module *b)
{
    return !a->file.is_gone && memcmp(&a->file.id, &b->file.id, sizeof a->file.id) == 0 &&
           a->file.changed_ns == b->file.changed_ns && strcmp(a->path, b->path) == 0;
}

/* A plan for this module, or else one for its file that is not in use. */
static struct patched_module *find_plan(const struct module *module)
{
    struct patched_module *spare = NULL;
    for (struct patched_module *patched = patched_modules; patched; patched = patched->next) {
        if (patched->patterns_hash != wanted_hash)
            continue;
        if (patched->module == module && (patched->is_wanted || !patched->has_muted))
            return patched;
        if (patched->module->dropped_ns && !patched->code.is_mapped && is_same_file(patched->module, module))
            spare = patched;
    }
    return spare;
}

static struct patched_module *make_plan(const struct module *module, const char *program)
{
    static struct os_arena arena;
    struct patched_module *patched = os_arena_take(&arena, sizeof *patched);
    if (!patched)
        return NULL;
    patched->plan = stub_prepare() ? plan_fetch(module, wanted_patterns, program) : NULL;
    patched->patterns_hash = wanted_hash;
    patched->module = module;
    patched->next = patched_modules;
    added_code_list(&patched->code);
    patched_modules = patched;
    return patched;
}

/* Returns the module's plan if it was not wanted before. */
static struct patched_module *prepare(const struct os_object *object)
{
    const char *program = os_object_is_program(object) ? os_program_name() : NULL;
    if (!os_object_is_patchable(object) || patched_module_at(object->start) ||
        (!program && !trace_patterns_apply(wanted_patterns, os_object_name(object), NULL)))
        return NULL;
    const struct module *module = modules_notice(object->start);
    if (!module || !trace_patterns_apply(wanted_patterns, module->path, program))
        return NULL;
    notes_sync_modules();
    struct patched_module *patched = find_plan(module);
    if (patched ? patched->is_wanted : !(patched = make_plan(module, program)))
        return NULL;
    patched->module = module;
    patched->start = object->start;
    patched->is_wanted = true;
    patched->failure = patched->plan    ? NULL
                       : stub_prepare() ? "spall-alloc could not be run to plan the patches"
                                        : "functions can be patched only on x86-64";
    if (patched->plan && patched->plan->function_count && !patched->code.is_mapped)
        plan_load(patched);
    return patched;
}

static void prepare_object(const struct os_object *object)
{
    os_lock_critical(&patches_lock, LOCK_PATCHES);
    prepare(object);
    os_unlock_critical(&patches_lock);
}

static void patch_object(const struct os_object *object)
{
    os_lock_critical(&patches_lock, LOCK_PATCHES);
    struct patched_module *patched = prepare(object);
    if (patched)
        patches_write_module(patched, true);
    os_unlock_critical(&patches_lock);
}

static void refuse_object(const struct os_object *object)
{
    os_lock_critical(&patches_lock, LOCK_PATCHES);
    struct patched_module *patched = prepare(object);
    if (patched && patched->code.is_mapped)
        patched->failure = "other threads were running already; `spall-alloc attach` can stop them";
    os_unlock_critical(&patches_lock);
}

static void visit_with_patterns(const char *patterns, os_object_visitor *visit)
{
    os_lock_critical(&patches_lock, LOCK_PATCHES);
    wanted_patterns = patterns;
    wanted_hash = checksum(patterns, strlen(patterns), 0);
    image_note_condition(CONDITION_HAS_PATCHES);
    for (struct patched_module *patched = patched_modules; patched; patched = patched->next)
        patched->is_wanted = patched->is_written;
    os_unlock_critical(&patches_lock);
    os_critical_enter();
    os_iterate_objects(visit);
    patches_write_notes();
    os_critical_leave();
}

void patches_prepare(const char *patterns)
{
    visit_with_patterns(patterns, prepare_object);
}

void patches_start(const char *patterns)
{
    visit_with_patterns(patterns, os_is_single_threaded() ? patch_object : refuse_object);
    patches_follow_loads = true;
}

void patches_add_module(uintptr_t address)
{
    struct os_object object;
    if (!patches_follow_loads || !os_find_object(address, &object))
        return;
    os_critical_enter();
    /* This also finds a library that lacks the usual start-up code, and so never announces itself. */
    if (os_is_single_threaded())
        os_iterate_objects(patch_object);
    else
        patch_object(&object);
    patches_write_notes();
    os_critical_leave();
}

void patches_forget_unloaded(void)
{
    if (!patched_modules)
        return;
    os_lock_critical(&patches_lock, LOCK_PATCHES);
    for (struct patched_module *patched = patched_modules; patched; patched = patched->next) {
        if (patched->module->dropped_ns) {
            plan_unload(patched);
            patched->is_wanted = false;
        }
    }
    os_unlock_critical(&patches_lock);
}
