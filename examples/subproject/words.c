/* Copies its arguments into a list, and prints them backwards. */
#include <spall_alloc.h>

#include <stdio.h>

typedef struct Word {
    struct Word *next;
    const char *text;
} Word;

static Word *push(Word *list, const char *text)
{
    Word *word = SPALL_NEW(Word);
    if (!word)
        abort();
    *word = (Word){list, text};
    return word;
}

int main(int count, char **arguments)
{
    Word *list = NULL;
    for (int i = 1; i < count; i++)
        list = push(list, arguments[i]);
    for (Word *next; list; list = next) {
        next = list->next;
        puts(list->text);
        free(list);
    }
    return 0;
}
