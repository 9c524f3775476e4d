#include "runtime/output/notes.h"

#include <string.h>

#include "backtrace/modules.h"
#include "os/clock.h"
#include "os/critical.h"
#include "os/lock.h"
#include "os/process.h"
#include "runtime/output/binary_copy.h"
#include "runtime/output/control.h"
#include "runtime/output/image_file.h"
#include "runtime/output/phase.h"
#include "runtime/output/ring.h"

_Static_assert((int)MODULE_BUILD_ID_CAPACITY == (int)MAX_BUILD_ID_SIZE, "a module's build id fits its note");

enum { FILE_CHECK_INTERVAL_NS = 1000000000 };

static struct os_lock lock;
static const struct module_change *_Atomic last_written;
static _Atomic uint32_t written_serial;

/* Needs the lock, for the buffer. */
static bool append(struct block_header *block, const void *note, size_t note_size, const char *path)
{
    static char payload[sizeof(struct module_note) + OS_PATH_SIZE];
    size_t path_length = strnlen(path, OS_PATH_SIZE);
    memcpy(payload, note, note_size);
    memcpy(payload + note_size, path, path_length);
    /* Launches go to the ring, since a shell makes any number of them. Modules are needed for the whole recording. */
    return (block->kind == BLOCK_LAUNCH ? ring_append : image_file_append)(image.serial, block, payload,
                                                                           note_size + path_length);
}

static struct module_note describe_module(const struct module *module)
{
    struct module_note note = {.start = module->object.start,
                               .end = module->object.end,
                               .bias = module->object.bias,
                               .noticed_ns = module->noticed_ns,
                               .file_size = module->file_size,
                               .file_modified_ns = module->file_modified_ns,
                               .index = module->index,
                               .build_id_size = module->build_id_size};
    memcpy(note.build_id, module->build_id, sizeof note.build_id);
    return note;
}

static void write_change(const struct module_change *change)
{
    const struct module *module = change->module;
    if (change->is_drop) {
        struct unload_note note = {.dropped_ns = module->dropped_ns, .index = module->index};
        append(&(struct block_header){.kind = BLOCK_UNLOAD}, &note, sizeof note, "");
        return;
    }
    struct module_note note = describe_module(module);
    struct block_header block = {.kind = BLOCK_MODULE, .is_program = module->is_program};
    if (append(&block, &note, sizeof note, module->path) && !module->dropped_ns && OS_REPLACES_OPEN_FILES)
        binary_copy_if_at_risk(module, &note);
}

void notes_sync_modules(void)
{
    if (LIKELY(LOAD_ACQUIRE(written_serial) == LOAD_RELAXED(image.serial) &&
               !modules_next_change(LOAD_ACQUIRE(last_written))))
        return;
    os_lock_critical(&lock, LOCK_NOTES);
    if (written_serial != image.serial) {
        last_written = NULL;
        written_serial = image.serial;
    }
    for (const struct module_change *change; (change = modules_next_change(last_written)); last_written = change)
        write_change(change);
    os_unlock_critical(&lock);
}

static void notice_object(const struct os_object *object)
{
    if (!os_is_own_address(object->start) && !os_is_loader_address(object->start) &&
        !os_object_is_named(object, "linux-vdso"))
        modules_notice(object->start);
}

void notes_write_idle_modules(void)
{
    /* A forked child has its parent's modules, and there may be very many children. */
    if (os_in_critical_section() || phase_now() != PHASE_RECORDING || !image_is_own() || image.forked_from_pid)
        return;
    os_critical_enter();
    os_visit_objects(notice_object);
    notes_sync_modules();
    os_critical_leave();
}

void notes_check_module_files(void)
{
    if (!OS_REPLACES_OPEN_FILES || phase_now() != PHASE_RECORDING)
        return;
    os_lock_critical(&lock, LOCK_NOTES);
    /* A process that has recorded no address needs no file. */
    for (const struct module *module = written_serial == image.serial ? modules_first_loaded() : NULL; module;
         module = module->next_loaded) {
        struct module_note note = describe_module(module);
        binary_copy_if_gone(module, &note);
    }
    os_unlock_critical(&lock);
}

void notes_poll_module_files(void)
{
    static _Atomic uint64_t due_ns;
    uint64_t now_ns = os_monotonic_ns(), was_due_ns = LOAD_RELAXED(due_ns);
    /* The first call only sets the time, so that a short process makes no extra check. */
    if (now_ns >= was_due_ns && atomic_exchange(&due_ns, now_ns + FILE_CHECK_INTERVAL_NS) == was_due_ns && was_due_ns)
        notes_check_module_files();
}

int notes_open_module_copy(const struct module *module)
{
    notes_sync_modules();
    struct module_note note = describe_module(module);
    return OS_REPLACES_OPEN_FILES ? binary_copy_open(module, &note) : -1;
}

void notes_sync_control(void)
{
    static struct os_lock control_lock;
    static _Atomic uint64_t noticed; /* the version plus the image's serial */
    uint64_t version = LOAD_ACQUIRE(control_view.manifest.control.version);
    uint32_t serial = LOAD_RELAXED(image.serial);
    if (LIKELY(LOAD_RELAXED(noticed) == version + serial) || (version == 0 && !control_is_paused()))
        return;
    os_lock_critical(&control_lock, LOCK_CONTROL);
    if (atomic_exchange(&noticed, version + serial) != version + serial) {
        struct control_note note = {os_monotonic_ns(), control_rate(), control_is_paused()};
        image_file_append(serial, &(struct block_header){.kind = BLOCK_CONTROL}, &note, sizeof note);
    }
    os_unlock_critical(&control_lock);
}

void notes_write_name(uint32_t stream, struct text name)
{
    image_file_append(image.serial, &(struct block_header){.kind = BLOCK_NAME, .stream = stream}, name.data,
                      name.length);
}

void notes_write_arguments(void)
{
    char words[MAX_ARGUMENTS_LENGTH];
    size_t length = os_read_command_line(words, sizeof words);
    if (length > 0)
        image_file_append(image.serial, &(struct block_header){.kind = BLOCK_ARGUMENTS}, words, length);
}

void notes_write_launch(uint32_t pid, const char *path, uint64_t time_ns, bool failed)
{
    struct launch_note note = {time_ns, pid, failed};
    os_lock_critical(&lock, LOCK_NOTES);
    append(&(struct block_header){.kind = BLOCK_LAUNCH}, &note, sizeof note, path);
    os_unlock_critical(&lock);
}

struct text notes_bounded_text(const char *data, size_t length)
{
    if (!data)
        return (struct text){"", 0};
    if (length <= MAX_TEXT_LENGTH)
        return (struct text){data, length};
    image_count_loss(LOSS_TEXT_CUT);
    return (struct text){data, MAX_TEXT_LENGTH};
}

struct text notes_bounded_string(const char *string)
{
    return notes_bounded_text(string, string ? strnlen(string, MAX_TEXT_LENGTH + 1) : 0);
}
