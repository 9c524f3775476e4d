#include "alloc/linux/signatures.h"

#include <stddef.h>

/* These also exist with a heap as the first argument. */
static const struct signature basic[] = {
    {"malloc", EFFECT_ALLOCATE, .size = 1},
    {"calloc", EFFECT_ALLOCATE, .count = 1, .size = 2},
    {"realloc", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"reallocf", EFFECT_REALLOCF, .old = 1, .size = 2},
    {"strdup", .effect = EFFECT_STRING},
    {"strndup", .effect = EFFECT_STRING},
    {"realpath", .effect = EFFECT_REALPATH},
    {.name = ""},
};

static const struct signature common[] = {
    {"memalign", EFFECT_ALLOCATE, .size = 2},
    {"aligned_alloc", EFFECT_ALLOCATE, .size = 2},
    {"aligned_malloc", EFFECT_ALLOCATE, .size = 1},
    {"posix_memalign", EFFECT_STORE, .size = 3},
    {"valloc", EFFECT_ALLOCATE, .size = 1},
    {"pvalloc", EFFECT_ALLOCATE, .size = 1},
    {"reallocarray", EFFECT_ALLOCATE, .old = 1, .count = 2, .size = 3},
    {"reallocarr", EFFECT_REALLOCARR, .count = 2, .size = 3},
    {"wcsdup", .effect = EFFECT_WIDE_STRING},
    {"free", EFFECT_FREE, .old = 1},
    {"cfree", EFFECT_FREE, .old = 1},
    {"vfree", EFFECT_FREE, .old = 1},
    {"free_sized", EFFECT_FREE, .old = 1},
    {"free_aligned_sized", EFFECT_FREE, .old = 1},
    {.name = ""},
};

static const struct signature jemalloc[] = {
    {"mallocx", EFFECT_ALLOCATE, .size = 1},
    {"rallocx", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"xallocx", EFFECT_XALLOCX, .old = 1, .size = 2},
    {"dallocx", EFFECT_FREE, .old = 1},
    {"sdallocx", EFFECT_FREE, .old = 1},
    {.name = ""},
};

static const struct signature operators[] = {
    {"new", EFFECT_NEW, .size = 1},
    {"new_nothrow", EFFECT_NEW, .size = 1},
    {"new_aligned", EFFECT_NEW, .size = 1},
    {"new_aligned_nothrow", EFFECT_NEW, .size = 1},
    {.name = ""},
};

static const struct signature tcmalloc[] = {
    {"malloc_skip_new_handler", EFFECT_ALLOCATE, .size = 1},
    {"newarray", EFFECT_NEW, .size = 1},
    {"newarray_nothrow", EFFECT_NEW, .size = 1},
    {"newarray_aligned", EFFECT_NEW, .size = 1},
    {"newarray_aligned_nothrow", EFFECT_NEW, .size = 1},
    {.name = ""},
};

/* What follows "delete" and "deletearray". */
static const struct signature tcmalloc_deletes[] = {
    {"_sized", EFFECT_FREE, .old = 1},         {"_nothrow", EFFECT_FREE, .old = 1},
    {"_aligned", EFFECT_FREE, .old = 1},       {"_aligned_nothrow", EFFECT_FREE, .old = 1},
    {"_sized_aligned", EFFECT_FREE, .old = 1}, {.name = ""},
};

static const struct signature plain_deletes[] = {
    {"delete", EFFECT_FREE, .old = 1},
    {"deletearray", EFFECT_FREE, .old = 1},
    {.name = ""},
};

/* These also exist with a heap as the first argument. */
static const struct signature mimalloc_variants[] = {
    {"malloc_small", EFFECT_ALLOCATE, .size = 1},
    {"malloc_aligned", EFFECT_ALLOCATE, .size = 1},
    {"malloc_aligned_at", EFFECT_ALLOCATE, .size = 1},
    {"mallocn", EFFECT_ALLOCATE, .count = 1, .size = 2},
    {"zalloc", EFFECT_ALLOCATE, .size = 1},
    {"zalloc_small", EFFECT_ALLOCATE, .size = 1},
    {"zalloc_aligned", EFFECT_ALLOCATE, .size = 1},
    {"zalloc_aligned_at", EFFECT_ALLOCATE, .size = 1},
    {"calloc_aligned", EFFECT_ALLOCATE, .count = 1, .size = 2},
    {"calloc_aligned_at", EFFECT_ALLOCATE, .count = 1, .size = 2},
    {"realloc_aligned", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"realloc_aligned_at", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"reallocn", EFFECT_ALLOCATE, .old = 1, .count = 2, .size = 3},
    {"rezalloc", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"rezalloc_aligned", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"rezalloc_aligned_at", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"recalloc", EFFECT_ALLOCATE, .old = 1, .count = 2, .size = 3},
    {"recalloc_aligned", EFFECT_ALLOCATE, .old = 1, .count = 2, .size = 3},
    {"recalloc_aligned_at", EFFECT_ALLOCATE, .old = 1, .count = 2, .size = 3},
    {"alloc_new", EFFECT_NEW, .size = 1},
    {"alloc_new_n", EFFECT_NEW, .count = 1, .size = 2},
    {.name = ""},
};

static const struct signature mimalloc[] = {
    {"expand", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"_expand", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"aligned_recalloc", EFFECT_ALLOCATE, .old = 1, .count = 2, .size = 3},
    {"aligned_offset_recalloc", EFFECT_ALLOCATE, .old = 1, .count = 2, .size = 3},
    {"new_n", EFFECT_NEW, .count = 1, .size = 2},
    {"new_realloc", EFFECT_NEW, .old = 1, .size = 2},
    {"new_reallocn", EFFECT_NEW, .old = 1, .count = 2, .size = 3},
    {"mbsdup", .effect = EFFECT_STRING},
    {"dupenv_s", .effect = EFFECT_STORE_STRING},
    {"free_size", EFFECT_FREE, .old = 1},
    {"free_size_aligned", EFFECT_FREE, .old = 1},
    {"free_aligned", EFFECT_FREE, .old = 1},
    {"free_small", EFFECT_FREE, .old = 1},
    {"ufree", EFFECT_FREE, .old = 1},
    {"heap_destroy", .effect = EFFECT_FREE_WHOLE_HEAP},
    {.name = ""},
};

static const struct signature tbb[] = {
    {"aligned_realloc", EFFECT_ALLOCATE, .old = 1, .size = 2},
    {"aligned_free", EFFECT_FREE, .old = 1},
    {.name = ""},
};

const struct family signature_families[] = {
    {NULL, "", basic, false},
    {NULL, "", common, false},
    {NULL, "_", common, false},
    {NULL, "__", common, false},
    {NULL, "__libc_", basic, false},
    {NULL, "__libc_", common, false},

    {"mi_malloc", "mi_", basic, false},
    {"mi_malloc", "mi_", common, false},
    {"mi_malloc", "mi_", operators, false},
    {"mi_malloc", "mi_", mimalloc_variants, false},
    {"mi_malloc", "mi_", mimalloc, false},
    {"mi_malloc", "mi_u", basic, false},
    {"mi_malloc", "mi_u", mimalloc_variants, false},
    {"mi_malloc", "mi_heap_", basic, true},
    {"mi_malloc", "mi_heap_", mimalloc_variants, true},
    {"mi_malloc", "mi_theap_", basic, true},
    {"mi_malloc", "mi_theap_", mimalloc_variants, true},

    {"tc_malloc", "tc_", basic, false},
    {"tc_malloc", "tc_", common, false},
    {"tc_malloc", "tc_", operators, false},
    {"tc_malloc", "tc_", tcmalloc, false},
    {"tc_malloc", "tc_", plain_deletes, false},
    {"tc_malloc", "tc_delete", tcmalloc_deletes, false},
    {"tc_malloc", "tc_deletearray", tcmalloc_deletes, false},

    {"je_malloc", "je_", basic, false},
    {"je_malloc", "je_", common, false},
    {"je_malloc", "je_", jemalloc, false},

    /* We export jemalloc's unprefixed functions ourselves. This row only marks its library as an allocator. */
    {"mallctl", "", jemalloc, false},

    {"scalable_malloc", "scalable_", basic, false},
    {"scalable_malloc", "scalable_", common, false},
    {"scalable_malloc", "scalable_", tbb, false},
    {0},
};
