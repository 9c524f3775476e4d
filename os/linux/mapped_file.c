#include "os/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/memory.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif
#define PAGEMAP_IS_OF_FILE (UINT64_C(1) << 61)

uint32_t os_path_namespace(void)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    struct stat root = {0}, mounts = {0};
    stat("/", &root);
    stat("/proc/self/ns/mnt", &mounts);
    return (uint32_t)(((root.st_dev * odd + root.st_ino) * odd + mounts.st_ino) * odd >> 32);
}

bool os_view_descriptor(int fd, struct os_file_view *view)
{
    struct stat status;
    void *data =
        fstat(fd, &status) == 0 ? os_raw_mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
    if (data != MAP_FAILED)
        *view = (struct os_file_view){data, (size_t)status.st_size};
    return data != MAP_FAILED;
}

bool os_view_path(const char *path, const struct os_file_id *id, struct os_file_view *view)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_mapped = os_file_is(fd, id) && os_view_descriptor(fd, view);
    close(fd);
    return is_mapped;
}

/* Unlike a load, this raises no SIGBUS past the end of a file. */
static bool fault_in(void *page)
{
    return madvise(page, (size_t)getpagesize(), MADV_POPULATE_READ) == 0;
}

static bool is_unmodified_file_page(void *page)
{
    uint64_t entry = 0;
    int fd = fault_in(page) ? open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    os_read_at(fd, &entry, sizeof entry, (uintptr_t)page / (size_t)getpagesize() * sizeof entry);
    close(fd);
    return entry & PAGEMAP_IS_OF_FILE;
}

/* Opening /proc/self/map_files needs privileges, but anyone may duplicate a mapping and extend the duplicate. The
 * original page is emptied by that, and is read from the file again on its next use, so it must be unmodified. */
bool os_view_object_file(const struct os_object *object, struct os_file_view *view)
{
    const size_t page = (size_t)getpagesize();
    if (!is_unmodified_file_page((void *)object->start))
        return false;
    char *data = os_raw_mremap((void *)object->start, page, page, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
    if (data == MAP_FAILED)
        return false;
    size_t mapped = page;
    for (; fault_in(data + mapped - page); mapped *= 2) {
        char *larger = os_remap(data, mapped, 2 * mapped);
        if (!larger) {
            os_unmap(data, mapped);
            return false;
        }
        data = larger;
    }
    size_t size = 0;
    for (size_t step = mapped / 2; step >= page; step /= 2)
        size += fault_in(data + size + step - page) ? step : 0;
    os_unmap(data + size, mapped - size);
    *view = (struct os_file_view){data, size};
    return size > 0;
}
