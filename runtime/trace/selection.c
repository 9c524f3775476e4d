#include "runtime/trace/selection.h"

#include "backtrace/modules.h"
#include "runtime/output/command.h"
#include "runtime/output/message.h"
#include "runtime/trace/filter_state.h"
#include "settings/patterns.h"

struct selection {
    const struct module *module;
    struct selection *next;
    size_t count;
    struct selected_function functions[]; /* by offset */
};

static struct os_lock lock;
static struct selection *_Atomic selections;

void selection_forget(void)
{
    selections = NULL;
}

static struct selection *find(const struct module *module)
{
    struct selection *selection = selections;
    while (selection && selection->module != module)
        selection = selection->next;
    return selection;
}

static struct selection *query_command(const struct module *module)
{
    char *arguments[] = {
        NULL, "select", "--", NULL, filters.wanted.watched, filters.wanted.skipped, (char *)filters.never_muted, NULL};
    size_t size = 0;
    int fd = command_ask_about(module, arguments, &arguments[3], &size);
    struct selection *selection = os_map(sizeof *selection + size);
    if (selection && size > 0)
        selection->count = os_read_at(fd, selection->functions, size, 0) / sizeof *selection->functions;
    if (fd >= 0)
        os_close(fd);
    static bool has_said;
    if (fd < 0 || !selection) {
        image_note_condition(CONDITION_NAMES_UNMATCHED);
        if (!has_said)
            message_say("cannot run spall-alloc to read %s, so its functions match no name", module->path);
        has_said = true;
    }
    return selection;
}

static const struct selection *selection_of(const struct module *module)
{
    struct selection *selection = find(module);
    if (selection)
        return selection;
    os_lock_critical(&lock, LOCK_SELECTION);
    if (!(selection = find(module)) && (selection = query_command(module))) {
        selection->module = module;
        selection->next = selections;
        selections = selection;
    }
    os_unlock_critical(&lock);
    return selection;
}

uint32_t selection_flags(uintptr_t function)
{
    bool has_names = filters.wanted.watched[0] || filters.wanted.skipped[0] || filters.never_muted[0];
    const struct module *module = OS_HAS_COMMAND && has_names ? modules_notice(function) : NULL;
    const struct selection *selection = module ? selection_of(module) : NULL;
    for (size_t low = 0, high = selection ? selection->count : 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct selected_function *found = &selection->functions[middle];
        if (found->offset == function - module->object.bias)
            return (found->is_watched ? FUNCTION_WATCHED : 0) | (found->is_skipped ? FUNCTION_SKIPPED : 0) |
                   (found->is_never_muted ? FUNCTION_NEVER_MUTED : 0);
        if (found->offset < function - module->object.bias)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}
