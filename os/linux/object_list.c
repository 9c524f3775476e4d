/* The parts of os/loader.h that list objects, for --trace. */
#include "os/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

const char *os_object_name(const struct os_object *object)
{
    return ((const struct link_map *)object->handle)->l_name;
}

bool os_object_is_patchable(const struct os_object *object)
{
    return !os_object_holds(object, (uintptr_t)os_own_first_byte) && !os_is_loader_address(object->start) &&
           !os_object_holds(object, getauxval(AT_SYSINFO_EHDR));
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct os_object object;
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC &&
            os_find_object(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr, &object))
            ((os_object_visitor *)context)(&object);
    return 0;
}

void os_iterate_objects(os_object_visitor *visit)
{
    os_next_iterate_objects((void *)visit_object, (void *)visit);
}

void os_describe_as_found(const struct os_object *object, void *result)
{
    struct dl_find_object *found = result;
    found->dlfo_flags = 0;
    found->dlfo_map_start = (void *)object->start;
    found->dlfo_map_end = (void *)object->end;
    found->dlfo_link_map = (struct link_map *)object->handle;
    found->dlfo_eh_frame = (void *)object->unwind_index;
}

int os_describe_as_listed(const struct os_object *object, void *visit, void *context)
{
    uintptr_t index = (uintptr_t)object->unwind_index - object->start, size = object->end - object->start;
    const ElfW(Phdr) segments[] = {{.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = size, .p_memsz = size},
                                   {.p_type = PT_GNU_EH_FRAME,
                                    .p_flags = PF_R,
                                    .p_vaddr = index,
                                    .p_filesz = size - index,
                                    .p_memsz = size - index}};
    struct dl_phdr_info info = {object->start, "[spall-alloc trampolines]", segments, .dlpi_phnum = COUNT_OF(segments)};
    /* Without the counts of loads and unloads, an unwinder does not cache the entry. */
    return ((int (*)(struct dl_phdr_info *, size_t, void *))visit)(&info, offsetof(struct dl_phdr_info, dlpi_adds),
                                                                   context);
}
