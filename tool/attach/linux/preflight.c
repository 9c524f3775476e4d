#include "tool/attach/preflight.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <grp.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/cpu.h"
#include "os/file.h"
#include "tool/attach/injection.h"
#include "tool/process/memory.h"
#include "tool/process/permission.h"
#include "tool/process/proc_files.h"

/* The last of the numbers in a field of the status. For "Uid" and "Gid", that is the one for files. */
static uint32_t last_status_number(pid_t pid, const char *field)
{
    g_autofree char *text = proc_status_text(pid, field);
    const char *tab = text ? strrchr(text, '\t') : NULL;
    return text ? (uint32_t)strtoul(tab ? tab : text, NULL, 10) : 0;
}

pid_t preflight_own_pid(pid_t pid)
{
    pid_t own = (pid_t)last_status_number(pid, "NSpid");
    return own ? own : pid;
}

static int open_executable(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", (int)proc_live_thread(pid));
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool defines_any(Elf *elf, const char *const *names)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        bool has_symbols =
            gelf_getshdr(section, &header) && (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM);
        Elf_Data *data = has_symbols ? elf_getdata(section, NULL) : NULL;
        GElf_Sym symbol;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
            const char *name = symbol.st_shndx == SHN_UNDEF ? NULL : elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name && g_strv_contains(names, name))
                return true;
        }
    }
    return false;
}

bool preflight_finds_linked_allocator(pid_t pid)
{
    static const char *const hidden[] = {"je_malloc",         "je_mallocx", "_rjem_malloc", "mi_malloc",
                                         "mi_malloc_aligned", "tc_malloc",  "rpmalloc",     NULL};
    /* One that replaces malloc has a warning of its own, and one that was renamed for us is seen. */
    static const char *const known[] = {"malloc", "spall_next_malloc", NULL};
    int fd = open_executable(pid);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool is_found = defines_any(elf, hidden) && !defines_any(elf, known);
    elf_end(elf);
    close(fd);
    return is_found;
}

static bool is_for_other_processor(pid_t pid)
{
    int fd = open_executable(pid);
    if (fd < 0)
        return false;
    Elf64_Ehdr header;
    bool is_read = os_read_at(fd, &header, sizeof header, 0) == sizeof header;
    close(fd);
    return is_read && (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != CPU_ELF_MACHINE);
}

bool preflight_check_process(pid_t pid, struct error *error)
{
    if (!injection_is_supported(error))
        return false;
    pid_t group = (pid_t)proc_status_number(pid, "Tgid", 10);
    if (!group)
        return error_set(error, "there is no such process");
    if (group != pid)
        return error_set(error, "it is a thread of process %d; attach to that", (int)group);
    pid_t tid = proc_live_thread(pid);
    if (tid && !proc_status_number(tid, "VmSize", 10))
        return error_set(error, "it is a thread of the kernel, or is ending");
    int memory = process_memory_open(pid);
    if (memory < 0)
        return process_explain_refusal(pid, errno, error);
    close(memory);
    if (proc_status_number(tid, "TracerPid", 10))
        return process_explain_refusal(tid, EPERM, error);
    if (proc_state(tid) == 'T')
        return error_set(error, "it is stopped; let it continue first");
    if (is_for_other_processor(tid))
        return error_set(error, "it is a 32-bit program");
    g_autofree char *features = proc_status_text(tid, "x86_Thread_features");
    if (features && strstr(features, "shstk"))
        return error_set(error, "it has a shadow stack, which would reject the call that loads the library");
    return true;
}

bool preflight_check_filters(pid_t pid, struct error *error)
{
    pid_t tid = proc_live_thread(pid);
    uint64_t mode = proc_status_number(tid, "Seccomp", 10);
    if (mode == SECCOMP_MODE_DISABLED ||
        (mode == proc_status_number(getpid(), "Seccomp", 10) &&
         proc_status_number(tid, "Seccomp_filters", 10) <= proc_status_number(getpid(), "Seccomp_filters", 10)))
        return true;
    return error_set(error, "it has a seccomp filter, which may kill it for the system calls that recording needs; if "
                            "you know that it allows them, give --ignore-seccomp");
}

static bool become_user_of(pid_t pid)
{
    g_autofree char *list = proc_status_text(pid, "Groups");
    g_auto(GStrv) words = g_strsplit(list ? g_strstrip(list) : "", " ", -1);
    g_autofree gid_t *groups = g_new(gid_t, g_strv_length(words) + 1);
    for (guint i = 0; words[i]; i++)
        groups[i] = (gid_t)strtoul(words[i], NULL, 10);
    uid_t user = last_status_number(pid, "Uid");
    gid_t group = last_status_number(pid, "Gid");
    return setgroups(g_strv_length(words), groups) == 0 && setgid(group) == 0 && setuid(user) == 0;
}

/* Returns 0 or an errno. A child asks as the process's user. If we cannot become that user, the process will tell. */
static int try_access(pid_t pid, int root, const char *path, int mode)
{
    if (last_status_number(pid, "Uid") == geteuid())
        return faccessat(root, path, mode, AT_EACCESS) == 0 ? 0 : errno;
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(!become_user_of(pid) || faccessat(root, path, mode, 0) == 0 ? 0 : errno);
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

bool preflight_check_path(pid_t pid, const char *path, const char *advice, struct error *error)
{
    pid_t tid = proc_live_thread(pid);
    g_autofree char *root_path = g_strdup_printf("/proc/%d/root", (int)tid);
    g_autofree char *inside = g_strconcat(root_path, path, NULL);
    struct stat ours;
    int root = stat(path, &ours) == 0 ? open(root_path, O_PATH | O_CLOEXEC) : -1;
    if (root < 0)
        return tid ? error_set(error, "cannot check %.500s: %s", path, g_strerror(errno))
                   : error_set(error, "it has ended");
    g_autofree char *relative = g_strconcat(".", path, NULL);
    bool is_same = os_path_is(inside, &(struct os_file_id){ours.st_dev, ours.st_ino});
    int cause = is_same ? try_access(tid, root, relative, S_ISDIR(ours.st_mode) ? X_OK : R_OK) : 0;
    close(root);
    if (!is_same)
        return error_set(error,
                         "it has another mount namespace or root folder, and does not see %.500s; use a path that both "
                         "see, or run this inside its container (nsenter -a -t %d)",
                         path, (int)pid);
    return !cause || error_set(error, "its user (uid %u) cannot use %.500s: %s; %s", last_status_number(tid, "Uid"),
                               path, g_strerror(cause), advice);
}

bool preflight_lend_capture(pid_t pid, const char *capture_path, int manifest_fd, struct error *error)
{
    uid_t user = last_status_number(proc_live_thread(pid), "Uid");
    return user == geteuid() ||
           (fchown(manifest_fd, user, (gid_t)-1) == 0 && lchown(capture_path, user, (gid_t)-1) == 0) ||
           error_set(error, "cannot give %.500s to its user (uid %u): %s", capture_path, (unsigned)user,
                     g_strerror(errno));
}

void preflight_reclaim_capture(const char *capture_path, int manifest_fd)
{
    (void)!lchown(capture_path, geteuid(), (gid_t)-1);
    (void)!fchown(manifest_fd, geteuid(), (gid_t)-1);
}
