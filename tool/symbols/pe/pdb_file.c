/* A PDB is a set of numbered streams, each a list of blocks of one size. A directory, itself in blocks, has the number
 * of streams, the size of each, and then the numbers of their blocks. */
#include "tool/symbols/pe/pdb_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "os/file.h"
#include "tool/symbols/elf_file.h"
#include "tool/symbols/pe/pe_file.h"

#define PDB_MAGIC                                                                                                      \
    "Microsoft C/C++ MSF 7.00\r\n\x1a"                                                                                 \
    "DS\0\0"

enum { INFO_STREAM = 1, DBI_STREAM = 3, MIN_BLOCK_SIZE = 512 };

struct superblock {
    char magic[32];
    uint32_t block_size, free_map_block, block_count, directory_size, reserved;
    uint32_t directory_map_block; /* lists the directory's blocks */
};

struct pdb_reader {
    int fd;
    struct superblock super;
    bool has_failed;
};

static void read_from_block(struct pdb_reader *reader, uint32_t block, uint64_t offset, void *data, size_t size)
{
    reader->has_failed |=
        os_read_at(reader->fd, data, size, (uint64_t)block * reader->super.block_size + offset) != size;
}

static uint32_t directory_word(struct pdb_reader *reader, uint64_t index)
{
    uint64_t offset = index * sizeof(uint32_t);
    uint32_t block = 0, word = 0;
    reader->has_failed |= offset >= reader->super.directory_size;
    read_from_block(reader, reader->super.directory_map_block, offset / reader->super.block_size * sizeof block, &block,
                    sizeof block);
    read_from_block(reader, block, offset % reader->super.block_size, &word, sizeof word);
    return word;
}

static uint64_t stream_size(struct pdb_reader *reader, unsigned stream)
{
    uint32_t size = directory_word(reader, 1 + stream);
    return size == UINT32_MAX ? 0 : size;
}

static void read_stream_start(struct pdb_reader *reader, unsigned stream, void *data, size_t size)
{
    uint64_t index = 1 + (uint64_t)directory_word(reader, 0);
    for (unsigned earlier = 0; earlier < stream; earlier++)
        index += (stream_size(reader, earlier) + reader->super.block_size - 1) / reader->super.block_size;
    reader->has_failed |= stream_size(reader, stream) < size;
    read_from_block(reader, directory_word(reader, index), 0, data, size);
}

/* The age is the DBI stream's. Tools that add to a PDB afterwards raise only the one in the info stream. */
static const char *read_build_id(struct pdb_reader *reader)
{
    struct {
        uint32_t version, time, age;
        uint8_t guid[PDB_GUID_SIZE];
    } info = {0};
    struct {
        uint32_t signature, version, age;
    } dbi = {0};
    read_stream_start(reader, INFO_STREAM, &info, sizeof info);
    read_stream_start(reader, DBI_STREAM, &dbi, sizeof dbi);
    uint8_t id[sizeof info.guid + sizeof dbi.age];
    memcpy(id, info.guid, sizeof info.guid);
    memcpy(id + sizeof info.guid, &dbi.age, sizeof dbi.age);
    return reader->has_failed ? NULL : elf_build_id_text(id, sizeof id);
}

struct pdb_summary pdb_file_summarize(const char *path)
{
    struct pdb_summary summary = {0};
    struct pdb_reader reader = {.fd = elf_file_open(path)};
    struct stat status;
    if (reader.fd < 0)
        return summary;
    os_read_at(reader.fd, &reader.super, sizeof reader.super, 0);
    if (memcmp(reader.super.magic, PDB_MAGIC, sizeof reader.super.magic) == 0 && fstat(reader.fd, &status) == 0) {
        summary.build_id = reader.super.block_size >= MIN_BLOCK_SIZE ? read_build_id(&reader) : NULL;
        summary.is_damaged = !summary.build_id ||
                             (uint64_t)status.st_size < (uint64_t)reader.super.block_count * reader.super.block_size;
    }
    close(reader.fd);
    return summary;
}
