/* The stub is the headers, and then one section with the debug directory and its CodeView record. */
#include "tool/symbols/pe/pdb_stub.h"

#include <unistd.h>

#include "os/file.h"
#include "tool/symbols/pe/pe_file.h"
#include "tool/symbols/pe/pe_layout.h"

enum {
    DIRECTORY_COUNT = 16,
    DIRECTORY_SIZE = 8,
    HEADER_END = HEADER_DIRECTORIES + DIRECTORY_COUNT * DIRECTORY_SIZE,
    SECTION_START = 512, /* both in the file and in memory */
    RECORD_START = SECTION_START + DEBUG_ENTRY_SIZE,
};

static void put_u16(uint8_t *at, uint16_t value)
{
    memcpy(at, &value, sizeof value);
}

static void put_u32(uint8_t *at, uint32_t value)
{
    memcpy(at, &value, sizeof value);
}

static void put_letters(uint8_t *at, const char *text)
{
    memcpy(at, text, strlen(text) + 1);
}

static void write_headers(uint8_t *stub, uint32_t section_size)
{
    uint8_t *header = stub + DOS_HEADER_SIZE, *section = header + HEADER_END;
    put_letters(stub, "MZ");
    put_u32(stub + DOS_PE_OFFSET, DOS_HEADER_SIZE);
    put_letters(header, "PE");
    put_u16(header + HEADER_MACHINE, MACHINE_AMD64);
    put_u16(header + HEADER_SECTION_COUNT, 1);
    put_u16(header + HEADER_OPTIONAL_SIZE, HEADER_END - HEADER_OPTIONAL);
    put_u16(header + HEADER_OPTIONAL, MAGIC_64_BIT);
    put_u32(header + HEADER_DIRECTORY_COUNT, DIRECTORY_COUNT);
    put_u32(header + HEADER_DIRECTORIES + PE_DEBUG * DIRECTORY_SIZE, SECTION_START);
    put_u32(header + HEADER_DIRECTORIES + PE_DEBUG * DIRECTORY_SIZE + sizeof(uint32_t), DEBUG_ENTRY_SIZE);
    put_letters(section, ".rdata");
    put_u32(section + SECTION_VIRTUAL_SIZE, section_size);
    put_u32(section + SECTION_ADDRESS, SECTION_START);
    put_u32(section + SECTION_STORED_SIZE, section_size);
    put_u32(section + SECTION_OFFSET, SECTION_START);
}

int pdb_stub_create(const char *absolute_pdb_path)
{
    uint32_t record_size = CODEVIEW_PATH + (uint32_t)strlen(absolute_pdb_path) + 1, size = RECORD_START + record_size;
    g_autofree uint8_t *stub = g_malloc0(size);
    write_headers(stub, size - SECTION_START);
    put_u32(stub + SECTION_START + DEBUG_TYPE, DEBUG_IS_CODEVIEW);
    put_u32(stub + SECTION_START + DEBUG_DATA_SIZE, record_size);
    put_u32(stub + SECTION_START + DEBUG_DATA_ADDRESS, RECORD_START);
    put_letters(stub + RECORD_START, "RSDS");
    put_letters(stub + RECORD_START + CODEVIEW_PATH, absolute_pdb_path);
    int fd = os_scratch_file();
    if (fd < 0 || os_write(fd, stub, size))
        return fd;
    close(fd);
    return -1;
}
