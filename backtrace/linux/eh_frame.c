#include "backtrace/linux/eh_frame.h"

/* The parts of a DW_EH_PE_ encoding. */
enum {
    FORMAT_MASK = 0x07,
    FORMAT_WORD = 0,
    FORMAT_LEB128 = 1,
    FORMAT_4_BYTES = 3,
    FORMAT_8_BYTES = 4,
    IS_SIGNED = 0x08,
    BASE_MASK = 0x70,
    BASE_FIELD = 0x10,
    BASE_INDEX = 0x30,
};

/* The sorted table in .eh_frame_hdr, in the one encoding that linkers write. Offsets count from its start. */
struct index {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t eh_frame;
    uint32_t count;
    struct index_entry {
        int32_t function, fde;
    } entries[];
};

struct eh_reader eh_read_part(struct eh_reader *reader, uint64_t size)
{
    if (size > reader->end - reader->at) {
        *reader = (struct eh_reader){reader->end, reader->end, true};
        return *reader;
    }
    reader->at += size;
    return (struct eh_reader){reader->at - size, reader->at, reader->has_failed};
}

uint64_t eh_read_unsigned(struct eh_reader *reader, size_t size)
{
    struct eh_reader bytes = eh_read_part(reader, size);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.end - bytes.at; i++)
        value |= (uint64_t)((const uint8_t *)bytes.at)[i] << 8 * i;
    return value;
}

static int64_t sign_extend(uint64_t value, size_t bits)
{
    return bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

int64_t eh_read_signed(struct eh_reader *reader, size_t size)
{
    return sign_extend(eh_read_unsigned(reader, size), 8 * size);
}

static uint64_t read_leb128(struct eh_reader *reader, size_t *bits)
{
    uint64_t value = 0, byte = 0x80;
    for (*bits = 0; byte & 0x80; *bits += 7) {
        byte = eh_read_unsigned(reader, 1);
        value |= *bits < 64 ? (byte & 0x7f) << *bits : 0;
    }
    return value;
}

uint64_t eh_read_uleb128(struct eh_reader *reader)
{
    size_t bits;
    return read_leb128(reader, &bits);
}

int64_t eh_read_sleb128(struct eh_reader *reader)
{
    size_t bits;
    uint64_t value = read_leb128(reader, &bits);
    return sign_extend(value, bits);
}

uintptr_t eh_read_pointer(struct eh_reader *reader, uint8_t encoding)
{
    unsigned format = encoding & FORMAT_MASK;
    uintptr_t base = (encoding & BASE_MASK) == BASE_FIELD ? reader->at : 0;
    if (format > FORMAT_8_BYTES) {
        reader->has_failed = true;
        return 0;
    }
    if (format == FORMAT_LEB128)
        return base + (encoding & IS_SIGNED ? (uint64_t)eh_read_sleb128(reader) : eh_read_uleb128(reader));
    size_t size = format == FORMAT_WORD ? sizeof(uintptr_t) : (size_t)1 << (format - 1);
    return base + (encoding & IS_SIGNED ? (uint64_t)eh_read_signed(reader, size) : eh_read_unsigned(reader, size));
}

static uintptr_t address_in(const struct index *index, int32_t offset)
{
    return (uintptr_t)index + (uintptr_t)(intptr_t)offset;
}

static const struct index *index_of(const struct os_object *object)
{
    const struct index *index = (const struct index *)object->unwind_index;
    if (!index || index->version != 1 || (index->pointer_encoding & FORMAT_MASK) != FORMAT_4_BYTES ||
        index->count_encoding != FORMAT_4_BYTES || index->entry_encoding != (BASE_INDEX | IS_SIGNED | FORMAT_4_BYTES) ||
        index->count == 0 || (uintptr_t)index->entries + index->count * sizeof *index->entries > object->end)
        return NULL;
    return index;
}

uintptr_t eh_frame_nth_start(const struct os_object *object, uint32_t position)
{
    const struct index *index = index_of(object);
    return index && position < index->count ? address_in(index, index->entries[position].function) : 0;
}

static const struct index_entry *find_entry(const struct os_object *object, uintptr_t address)
{
    const struct index *index = index_of(object);
    if (!index)
        return NULL;
    uint32_t low = 0;
    for (uint32_t high = index->count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        if (address_in(index, index->entries[middle].function) <= address)
            low = middle;
        else
            high = middle;
    }
    return &index->entries[low];
}

uintptr_t eh_frame_function_start(const struct os_object *object, uintptr_t address)
{
    const struct index_entry *entry = find_entry(object, address);
    return entry ? address_in((const struct index *)object->unwind_index, entry->function) : 0;
}

/* The contents of the FDE or CIE at `address`, after its length. */
static struct eh_reader open_entry(const struct os_object *object, uintptr_t address)
{
    if (address < object->start || address > object->end)
        return (struct eh_reader){object->end, object->end, true};
    struct eh_reader rest = {address, object->end, false};
    return eh_read_part(&rest, eh_read_unsigned(&rest, sizeof(uint32_t)));
}

/* Each letter of the augmentation string stands for a field in `data`. Only the encodings matter here. */
static bool read_augmentation(struct eh_reader letters, struct eh_reader data, struct eh_function *function)
{
    for (uint64_t letter; (letter = eh_read_unsigned(&letters, 1)) != 0;) {
        if (letter == 'R')
            function->pointer_encoding = (uint8_t)eh_read_unsigned(&data, 1);
        else if (letter == 'P')
            eh_read_pointer(&data, (uint8_t)eh_read_unsigned(&data, 1));
        else if (letter == 'L')
            function->lsda_encoding = (uint8_t)eh_read_unsigned(&data, 1);
    }
    return !data.has_failed;
}

static bool read_cie(struct eh_reader cie, struct eh_function *function, bool *is_augmented)
{
    if (eh_read_unsigned(&cie, sizeof(uint32_t)) != 0)
        return false;
    uint64_t version = eh_read_unsigned(&cie, 1);
    uint64_t first_letter = eh_read_unsigned(&cie, 1);
    struct eh_reader letters = cie;
    for (uint64_t letter = first_letter; letter != 0;)
        letter = eh_read_unsigned(&cie, 1);
    if (version == 4)
        eh_read_part(&cie, 2); /* the sizes of addresses and segment selectors */
    function->code_alignment = eh_read_uleb128(&cie);
    function->data_alignment = eh_read_sleb128(&cie);
    function->return_register = version == 1 ? eh_read_unsigned(&cie, 1) : eh_read_uleb128(&cie);
    function->pointer_encoding = function->lsda_encoding = FORMAT_WORD;
    *is_augmented = first_letter == 'z';
    if (*is_augmented && !read_augmentation(letters, eh_read_part(&cie, eh_read_uleb128(&cie)), function))
        return false;
    function->initial_instructions = cie;
    return !cie.has_failed && (*is_augmented || first_letter == 0);
}

bool eh_frame_find(const struct os_object *object, uintptr_t address, struct eh_function *function)
{
    const struct index_entry *entry = find_entry(object, address);
    if (!entry)
        return false;
    struct eh_reader fde = open_entry(object, address_in((const struct index *)object->unwind_index, entry->fde));
    uintptr_t cie = fde.at;
    cie -= eh_read_unsigned(&fde, sizeof(uint32_t));
    bool is_augmented = false;
    if (!read_cie(open_entry(object, cie), function, &is_augmented))
        return false;
    function->start = eh_read_pointer(&fde, function->pointer_encoding);
    uintptr_t size = eh_read_pointer(&fde, function->pointer_encoding & FORMAT_MASK);
    function->end = function->start + size;
    function->augmentation = eh_read_part(&fde, is_augmented ? eh_read_uleb128(&fde) : 0);
    function->instructions = fde;
    return !fde.has_failed && address - function->start < size;
}
