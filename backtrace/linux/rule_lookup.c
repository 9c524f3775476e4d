#include "backtrace/rule_lookup.h"

#include "backtrace/linux/cfi.h"

static bool is_plain(struct cfi_value value, enum cfi_base base)
{
    return value.base == base && !value.is_loaded;
}

static bool is_stored_at(struct cfi_value value, enum cfi_base base)
{
    return value.base == base && value.is_loaded;
}

/* A register's place may be given from the register that the CFA is computed from, instead of from the CFA. */
static struct cfi_value relative_to_cfa(struct cfi_value value, struct cfi_value cfa)
{
    bool has_same_base = !cfa.is_loaded && is_stored_at(value, cfa.base);
    int32_t offset;
    return has_same_base && !__builtin_sub_overflow(value.offset, cfa.offset, &offset)
               ? (struct cfi_value){offset, CFI_CFA, true}
               : value;
}

static union rule classify(struct cfi_row row)
{
    const int64_t word = sizeof(uintptr_t);
    struct cfi_value cfa = row.cfa, pc = relative_to_cfa(row.pc, cfa), fp = relative_to_cfa(row.fp, cfa);
    if (pc.base == CFI_UNDEFINED)
        return (union rule){.kind = RULE_OUTERMOST};
    bool is_fp_usual = fp.base == CFI_UNCHANGED || fp.base == CFI_UNDEFINED || is_stored_at(fp, CFI_CFA);
    struct cpu_frame_shape shape = {cfa.offset, pc.offset, fp.offset};
    if (is_stored_at(pc, CFI_CFA) && is_fp_usual && (is_plain(cfa, CFI_SP) || is_plain(cfa, CFI_FP)))
        return rule_make(cfa.base == CFI_SP ? RULE_FROM_SP : RULE_FROM_FP, shape);
    if (CPU_HAS_LINK_REGISTER && pc.base == CFI_UNCHANGED && is_fp_usual && is_plain(cfa, CFI_SP))
        return rule_make(RULE_IN_LINK, shape);
    if (is_stored_at(pc, CFI_CFA) && is_stored_at(cfa, CFI_FP) && is_stored_at(fp, CFI_FP))
        return rule_make(RULE_REALIGNED, shape);
    if (!CPU_HAS_LINK_REGISTER && is_stored_at(cfa, CFI_SP) && is_stored_at(pc, CFI_SP) &&
        pc.offset == cfa.offset + word && is_stored_at(fp, CFI_SP))
        return rule_make(RULE_SIGNAL, (struct cpu_frame_shape){cfa.offset, -word, fp.offset});
    return (union rule){.kind = RULE_NO_TABLES};
}

union rule rule_lookup(const struct os_object *object, uintptr_t address)
{
    struct eh_function function;
    struct cfi_row row;
    bool is_found = eh_frame_find(object, address, &function) && cfi_row_at(&function, address, &row);
    return is_found ? classify(row) : (union rule){.kind = RULE_NO_TABLES};
}

uintptr_t rule_lookup_function_start(uintptr_t address)
{
    struct os_object object;
    return os_find_object(address, &object) ? eh_frame_function_start(&object, address) : 0;
}
