/* Writes a gzipped pprof heap profile. Texts are valid UTF-8. */
#pragma once

#include <glib.h>

#include "tool/export/output.h"

enum pprof_value { PPROF_ALLOC_OBJECTS, PPROF_ALLOC_SPACE, PPROF_INUSE_OBJECTS, PPROF_INUSE_SPACE, PPROF_VALUES };

struct pprof_frame {
    const char *function, *file;
    uint32_t line;
};

/* A sample with this size gets no `bytes` label. */
#define PPROF_MIXED_SIZE UINT64_MAX

struct pprof_sample {
    const double *values; /* by enum pprof_value; already scaled */
    const GArray *frames; /* innermost first */
    const char *type, *thread, *process;
    uint64_t size;
};

struct pprof_writer *pprof_start(void);
void pprof_add_sample(struct pprof_writer *writer, const struct pprof_sample *sample);
void pprof_add_comment(struct pprof_writer *writer, const char *text);
/* The size so far, before compression. */
uint64_t pprof_size(const struct pprof_writer *writer);
/* These two free the writer. */
void pprof_discard(struct pprof_writer *writer);
void pprof_finish(struct pprof_writer *writer, struct output *output, uint64_t start_wall_ns, uint64_t duration_ns,
                  double period_bytes);
