/* Runs a script in Duktape, a real interpreter that calls and allocates heavily.
 * Build with /usr/share/duktape/duktape.c (Debian's duktape-dev).  usage: js ROUNDS */
#include <duktape.h>
#include <stdio.h>

static const char script[] = "(function (rounds) {"
                             "  function tree(d) { return d ? {l: tree(d - 1), r: tree(d - 1), tag: 'n' + d} : null; }"
                             "  var total = 0;"
                             "  for (var i = 0; i < rounds; i++) {"
                             "    var text = JSON.stringify(tree(8));"
                             "    total += Object.keys(JSON.parse(text)).length + text.split(',').length;"
                             "  }"
                             "  return total;"
                             "})";

int main(int argc, char **argv)
{
    duk_context *js = duk_create_heap_default();
    duk_eval_string(js, script);
    duk_push_int(js, argc > 1 ? atoi(argv[1]) : 100);
    duk_call(js, 1);
    puts(duk_to_string(js, -1));
    duk_destroy_heap(js);
    return 0;
}
