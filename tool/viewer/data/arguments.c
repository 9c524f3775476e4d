#include "tool/viewer/data/arguments.h"

#include "tool/capture/formatting.h"
#include "tool/capture/process.h"
#include "tool/replay/pair_map.h"
#include "tool/symbols/intern.h"

enum { MAX_WORDS = 2, MAX_WORD_LENGTH = 60 };

/* The interned words that may be shown, without repeats. NULL if the capture lacks the process's command line. */
static GPtrArray *words_of(const struct process *process)
{
    EACH_BLOCK (block, process) {
        if (block->header.kind != BLOCK_ARGUMENTS)
            continue;
        GPtrArray *words = g_ptr_array_new();
        const char *start = (const char *)block->payload,
                   *end = start + MIN(block->header.length, MAX_ARGUMENTS_LENGTH);
        for (const char *word = start, *last = NULL, *zero; (zero = memchr(word, 0, (size_t)(end - word)));
             last = word, word = zero + 1) {
            const char *shown = intern_printable(text_of(short_path(word)));
            bool is_option =
                word[0] == '-' || strchr(word, '=') || (last && g_str_has_prefix(last, "--") && !strchr(last, '='));
            if (last && !is_option && shown[0] && strlen(shown) <= MAX_WORD_LENGTH &&
                !g_ptr_array_find(words, shown, NULL))
                g_ptr_array_add(words, (void *)shown);
        }
        return words;
    }
    return NULL;
}

static size_t add_to_count(struct pair_map *counts, const struct process *process, const char *word, size_t amount)
{
    uintptr_t name = (uintptr_t)intern(process->name);
    size_t count = GPOINTER_TO_SIZE(pair_map_get(counts, name, (uintptr_t)word)) + amount;
    pair_map_put(counts, name, (uintptr_t)word, GSIZE_TO_POINTER(count));
    return count;
}

GPtrArray *distinctive_arguments(const struct capture *capture)
{
    struct pair_map counts = {0}; /* of processes, by name and word; with no word, of all that have the name */
    g_autoptr(GPtrArray) all_words = g_ptr_array_new();
    EACH_POINTER (struct process, process, capture->processes) {
        GPtrArray *words = words_of(process);
        g_ptr_array_add(all_words, words);
        for (guint i = 0; words && i <= words->len; i++)
            add_to_count(&counts, process, i < words->len ? words->pdata[i] : NULL, 1);
    }
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    EACH_POINTER (struct process, process, capture->processes) {
        g_autoptr(GPtrArray) words = all_words->pdata[texts->len];
        GString *text = g_string_new("");
        for (guint i = 0, shown = 0; words && i < words->len && shown < MAX_WORDS; i++)
            if (add_to_count(&counts, process, words->pdata[i], 0) < add_to_count(&counts, process, NULL, 0))
                g_string_append_printf(text, "%s%s", shown++ ? " " : "", (const char *)words->pdata[i]);
        g_ptr_array_add(texts, g_string_free(text, FALSE));
    }
    pair_map_clear(&counts, NULL);
    return texts;
}
