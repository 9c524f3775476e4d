#include "tool/viewer/data/page.h"

#include "tool/capture/formatting.h"
#include "tool/report/json.h"
#include "tool/viewer/data/encode.h"
#include "tool/viewer/data/followed_calls.h"

/* The HTML around the payload, which tool/viewer/embed.py makes. */
extern const unsigned char page_before_payload[], page_after_payload[];

/* The page keeps one span or sample for each this many bytes of its size limit. Most take less space, but the count
 * also bounds the browser's work. */
enum { BYTES_PER_SPAN = 8, BYTES_PER_SAMPLE = 64, BYTES_PER_FOLLOWED_CALL = 2048 };
/* A page keeps this much whatever its limit. */
enum { MIN_SPANS = 100, MIN_SAMPLES = 100 };
/* Low enough that a GArray can hold 1.5 times as many. */
#define MAX_KEPT (UINT64_C(1) << 24)

struct page {
    const struct export_job *job;
    struct capture *capture;
    struct window window; /* the query's window, without what a ring has dropped */
    struct call_profile *calls;
    struct kept_spans spans;
    struct kept_samples samples;
    struct followed_calls followed;
};

static void set_texts(json_object *facts, const char *key, const GPtrArray *texts)
{
    json_object *array = json_set_array(facts, key);
    EACH_POINTER (const char, text, texts)
        json_object_array_add(array, json_object_new_string(text));
}

/* NULL if nothing is left out. */
static char *describe_abridgement(const struct page *page)
{
    GString *text = g_string_new("");
    if (page->spans.count < page->spans.seen)
        g_string_printf(text, "the %s of %s spans that took %s or more", format_count((double)page->spans.count).text,
                        format_count((double)page->spans.seen).text,
                        format_duration((double)page->spans.shortest_ns).text);
    if (page->samples.threshold > 0)
        g_string_append_printf(text, "%s%s of %s samples, reweighted to stand for them all", text->len ? ", and " : "",
                               format_count(page->samples.samples->len).text,
                               format_count((double)page->samples.seen).text);
    return g_string_free(text, text->len == 0);
}

static void encode_facts(json_object *facts, const struct page *page)
{
    const struct diagnostics *diagnostics = page->job->diagnostics;
    struct window window = page->window;
    uint64_t duration = capture_duration(page->capture);
    /* Pages get shared, so leave out the capture's directory. */
    g_autofree char *name = g_path_get_basename(page->capture->path);
    json_set_text(facts, "name", intern_printable(text_of(name)));
    json_set_count(facts, "duration", duration);
    json_set_count(facts, "askedFrom", page->job->query.window.from_ns);
    json_set_count(facts, "from", window.from_ns);
    json_set_count(facts, "to", MAX(window.from_ns, MIN(window.to_ns, duration)));
    json_set_count(facts, "shortLifetime", page->job->query.short_lifetime_ns);
    json_set_bool(facts, "isComplete", diagnostics->is_complete);
    json_set_bool(facts, "mayLackFrees", (diagnostics->affected & FIGURE_LIVE) || !diagnostics->has_samples);
    json_set_text(facts, "exactness", diagnostics_describe_exactness(diagnostics));
    struct scan_overview scans = {0};
    scan_overview_add(&scans, page->capture);
    json_set_bool(facts, "isFromWindows", capture_is_from_windows(page->capture));
    json_set_bool(facts, "hasLeakScan", scans.scanned > 0);
    json_set_bool(facts, "mayHaveLostMore", scans.is_lower_bound);
    json_set_bool(facts, "folds", page->job->query.folding.is_automatic);
    set_texts(facts, "wrappers", page->job->query.folding.patterns);
    set_texts(facts, "warnings", diagnostics->warnings);
    set_texts(facts, "muted", diagnostics->muted);
    set_texts(facts, "notes", diagnostics->notes);
    g_autofree char *abridgement = describe_abridgement(page);
    json_set_text(facts, "abridgement", abridgement);
    json_set_count(facts, "earlierSamples", page->samples.earlier);
    double kept_share = MIN(((double)page->spans.count + 1) / ((double)page->spans.seen + 1),
                            (page->samples.samples->len + 1.0) / ((double)page->samples.seen + 1));
    json_object_object_add(facts, "keptShare", json_object_new_double(kept_share));
    json_set_count(facts, "shortestSpan", page->spans.shortest_ns);
    json_object_object_add(facts, "thinning", json_object_new_double(page->samples.threshold));
}

static char *encode(const struct page *page, bool is_first_try)
{
    struct payload payload;
    payload_init(&payload);
    encode_processes(&payload, page->capture, page->window);
    encode_spans(&payload, &page->spans, page->calls, page->followed.spent);
    encode_samples(&payload, &page->samples, &page->job->query.folding);
    if (is_first_try)
        diagnostics_gather_names(page->job->diagnostics, page->job->names);
    encode_facts(payload.facts, page);
    return payload_finish(&payload);
}

static char *encode_within(struct page *page, uint64_t room)
{
    for (bool is_first_try = true;; is_first_try = false) {
        char *payload = encode(page, is_first_try);
        size_t size = strlen(payload);
        guint sample_count = page->samples.samples->len;
        if (size <= room || (page->spans.count <= MIN_SPANS && sample_count <= MIN_SAMPLES))
            return payload;
        g_free(payload);
        double share = 0.85 * (double)room / (double)size;
        kept_spans_reduce(&page->spans, MAX(MIN_SPANS, (uint64_t)(share * (double)page->spans.count)));
        kept_samples_reduce(&page->samples, MAX(MIN_SAMPLES, (uint64_t)(share * sample_count)));
    }
}

void page_write(const struct export_job *job, uint64_t max_size)
{
    struct page page = {job, job->captures->pdata[0], .window = job->query.window};
    page.window.from_ns = MIN(MAX(page.window.from_ns, page.capture->kept_from_ns), page.window.to_ns);
    page.calls = call_profile_new(page.capture, &job->query);
    call_profile_add_dropped(page.calls, page.capture, job->names);
    struct timeline timeline = export_timeline(job);
    timeline.window = DEFAULT_QUERY.window;
    timeline.shows_waits = true;
    kept_spans_gather(&page.spans, &timeline, page.window, MIN(max_size / BYTES_PER_SPAN, MAX_KEPT));
    page.followed = follow_calls(&page.spans, page.capture, max_size / BYTES_PER_FOLLOWED_CALL);
    kept_samples_gather(&page.samples, page.capture, job->names, &job->query,
                        MIN(max_size / BYTES_PER_SAMPLE, MAX_KEPT), page.calls, page.followed.usages);
    call_usages_finish(page.followed.usages);
    job->diagnostics->window = job->query.window;
    diagnostics_gather_all(job->diagnostics, job->captures);

    const char *before = (const char *)page_before_payload;
    const char *after = (const char *)page_after_payload;
    uint64_t frame_size = strlen(PAGE_SIGNATURE) + strlen(before) + strlen(after);
    g_autofree char *payload = encode_within(&page, max_size - MIN(frame_size, max_size));
    output_text(job->output, PAGE_SIGNATURE);
    output_text(job->output, before);
    output_text(job->output, payload);
    output_text(job->output, after);

    g_autofree char *abridgement = describe_abridgement(&page);
    if (abridgement)
        diagnostics_add_note(
            job->diagnostics,
            "to stay within %s, the page keeps %s; for full detail, narrow it with --from and --to, or "
            "raise --max-size",
            format_bytes((double)max_size).text, abridgement);
    if (frame_size + strlen(payload) > max_size)
        diagnostics_add_warning(job->diagnostics,
                                "the page takes %s, since its names and threads alone exceed --max-size",
                                format_bytes((double)(frame_size + strlen(payload))).text);
    kept_spans_clear(&page.spans);
    kept_samples_clear(&page.samples);
    call_profile_free(page.calls);
    g_free(page.followed.spent);
}
