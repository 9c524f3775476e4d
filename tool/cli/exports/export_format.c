#include "tool/cli/exports/export_format.h"

#include "tool/cli/cli.h"

/* The first row that has one of the name's endings decides. */
static const struct {
    const char *endings;
    enum export_format_id format;
    const char *advice; /* if it is not a format of ours */
} rows[] = {
    {".json.gz .csv.gz .folded.gz .spall.gz .txt.gz .tar.gz .html.gz .svg.gz .tgz .tar .zip .zst .xz .bz2 .7z .lz4 .br",
     .advice = "to compress an export, write it to -o - with --format, and pipe that to the compressor"},
    {".json", .format = FORMAT_CHROME},
    {".pprof .gz", .format = FORMAT_PPROF},
    {".folded", .format = FORMAT_FOLDED},
    {".csv", .format = FORMAT_CSV},
    {".html .htm .xhtml", .advice = "for a web page, run: spall-alloc view CAPTURE -o FILE.html"},
    {".svg .svgz .png .jpg .jpeg .gif .webp .bmp .tif .tiff .pdf .ps .eps .dot .gv",
     .advice = "for a picture, export FILE.folded for a flame graph tool, or FILE.pb.gz for pprof"},
    {".txt .text .log .md .rst .rtf .doc .docx .odt", .advice = "for text, run: spall-alloc report CAPTURE > FILE"},
    {".tsv .xls .xlsx .ods .parquet .arrow .db .sqlite .sqlite3 .sql", .advice = "for a table, export FILE.csv"},
    {".xml .yaml .yml .toml .jsonl .ndjson .js",
     .advice = "for structured data, export FILE.json, or run: spall-alloc report CAPTURE --json"},
    {".pftrace .perfetto .perfetto-trace .speedscope .cpuprofile .tracy .etl",
     .advice = "for other timeline viewers, export FILE.json"},
    {".pb .proto .prof .heap .heapprofile .heapsnapshot .hprof .jfr .massif .callgrind .heaptrack",
     .advice = "for a heap profile, export FILE.pb.gz"},
    {".collapsed .stacks .flamegraph", .advice = "for collapsed stacks, export FILE.folded"},
    {CAPTURE_SUFFIX, .advice = "to copy a capture, run: spall-alloc ctl CAPTURE snapshot -o NAME"},
};

bool export_format_of_name(const char *path, int *format)
{
    g_autofree char *name = g_strchomp(g_ascii_strdown(path, -1));
    *format = FORMAT_SPALL;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_auto(GStrv) endings = g_strsplit(rows[i].endings, " ", 0);
        for (char **ending = endings; *ending; ending++) {
            if (!g_str_has_suffix(name, *ending))
                continue;
            if (rows[i].advice)
                cli_say("cannot write %s: export has no %s format; %s. To use this name anyway, give --format", path,
                        *ending, rows[i].advice);
            *format = (int)rows[i].format;
            return !rows[i].advice;
        }
    }
    return true;
}
