#include "os/linux/file_system.h"

#include <stdint.h>

#include "os/file.h"

/* <linux/magic.h> lacks several of these before Linux 5.17, and never had those from outside the kernel's tree. */
#define TYPE_9P 0x01021997
#define TYPE_BCACHEFS 0xca451a4e
#define TYPE_BTRFS 0x9123683e
#define TYPE_CEPH 0x00c36400
#define TYPE_CIFS 0xff534d42
#define TYPE_FUSE 0x65735546
#define TYPE_LUSTRE 0x0bd00bd0
#define TYPE_NFS 0x6969
#define TYPE_OVERLAY 0x794c7630
#define TYPE_SMB2 0xfe534d42
#define TYPE_ZFS 0x2fc12fc1

bool file_system_is_remote(const struct statfs *system)
{
    uint32_t type = (uint32_t)system->f_type;
    return type == TYPE_NFS || type == TYPE_CIFS || type == TYPE_SMB2 || type == TYPE_9P || type == TYPE_CEPH ||
           type == TYPE_FUSE || type == TYPE_LUSTRE;
}

/* overlayfs hides the type of the file system that takes its writes, and a container cannot reach that by any path. But
 * it passes on the other figures. Btrfs has no count of inodes, ZFS gives its record size (128 KiB by default) as the
 * block size, and bcachefs allows names of 512 bytes. ext4, XFS, F2FS and tmpfs do none of that. */
static bool overlay_copies_on_write(const struct statfs *system)
{
    return system->f_files == 0 || system->f_bsize > 4096 || system->f_namelen >= 512;
}

bool file_system_copies_on_write(const struct statfs *system)
{
    uint32_t type = (uint32_t)system->f_type;
    return type == TYPE_BTRFS || type == TYPE_ZFS || type == TYPE_BCACHEFS ||
           (type == TYPE_OVERLAY && overlay_copies_on_write(system));
}

bool os_is_local(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && !file_system_is_remote(&system);
}

bool os_mapping_is_safe(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && !file_system_is_remote(&system) && !file_system_copies_on_write(&system);
}
