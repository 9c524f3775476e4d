/* What --trace did in a recording, from the reports that its processes wrote. Every text is printable and interned. */
#pragma once

#include "tool/capture/capture.h"

struct refused_function {
    const char *name, *reason;
    bool is_named; /* by a pattern other than a lone star */
};

struct patch_report {
    const char *path;
    const char *error;          /* why nothing was patched, or NULL */
    uint32_t selected, patched; /* functions. `refused` may list fewer than the difference */
    uint32_t instrumented;      /* those that were left to their compiled-in hooks */
    uint32_t changed;           /* those that were left alone because they differed from the file */
    GArray *refused;
    GPtrArray *inlined;
};

struct patch_reports {
    const char *patterns; /* NULL without --trace */
    GPtrArray *modules;   /* of struct patch_report, one for each path */
    GPtrArray *unmatched; /* the patterns that named no function of any module */
};

struct patch_reports *patch_reports_read(const struct capture *capture);
void patch_reports_free(struct patch_reports *reports);

typedef struct patch_reports PatchReports;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PatchReports, patch_reports_free)
