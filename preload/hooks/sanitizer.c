/*
 * A shared AddressSanitizer ends the program unless it is the first library, lest its functions be bypassed.
 * The hooks pass every call on, so that check is switched off. ASAN_OPTIONS still has the last word.
 */
#include "common/text.h"
#include "preload/hooks/next.h"

EXPORT const char *__asan_default_options(void) {
    static char options[4096];
    const char *(*next)(void) = next_function(HOOK___asan_default_options);
    const char *given = next ? next() : NULL;
    struct text text = text_over(options, sizeof options);
    text_add(&text, "verify_asan_link_order=0:", given ? given : "");
    return text.cut ? given : options;
}
