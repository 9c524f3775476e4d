/* The headers of a loaded PE image. Any thread; no allocation. */
#pragma once

#include "os/windows/win32.h"

static inline const IMAGE_NT_HEADERS64 *pe_headers(uintptr_t base)
{
    return (const void *)(base + (uintptr_t)((const IMAGE_DOS_HEADER *)base)->e_lfanew);
}

struct pe_table {
    const void *start; /* or NULL */
    size_t size;
};

/* `entry` is an IMAGE_DIRECTORY_ENTRY_ value. */
static inline struct pe_table pe_table(uintptr_t base, unsigned entry)
{
    const IMAGE_OPTIONAL_HEADER64 *header = &pe_headers(base)->OptionalHeader;
    if (header->Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC || entry >= header->NumberOfRvaAndSizes)
        return (struct pe_table){0};
    IMAGE_DATA_DIRECTORY table = header->DataDirectory[entry];
    bool is_there = table.VirtualAddress && (uint64_t)table.VirtualAddress + table.Size <= header->SizeOfImage;
    return is_there ? (struct pe_table){(const void *)(base + table.VirtualAddress), table.Size} : (struct pe_table){0};
}
