/* Wrappers of several kinds, and functions that only look like one. Every block stays allocated. */
#include <stdlib.h>
#include <string.h>

struct row {
    char text[300];
};
struct buffer {
    char *bytes;
};

void *volatile sink;

#define FUNCTION __attribute__((noinline))

/* Neither name says what it is. */
FUNCTION void *try_to_get(size_t size) { return malloc(size); }
FUNCTION void *obtain(size_t size) {
    void *block = try_to_get(size);
    if (!block) abort();
    return block;
}
FUNCTION void *my_alloc(size_t size) { return malloc(size); }
FUNCTION void grow(struct buffer *buffer, size_t size) { sink = buffer->bytes = realloc(NULL, size); }

/* These choose the size, so they are sites, though they have several callers. */
FUNCTION struct row *alloc_row(void) { return obtain(sizeof(struct row)); }
FUNCTION void remember(const char *key) { sink = my_alloc(strlen(key) * 100); }

#define USER(name, size)                 \
    FUNCTION void name(void) {           \
        sink = obtain((size_t)(size)*2); \
        sink = my_alloc(size);           \
        grow(&(struct buffer){0}, size); \
    }
USER(user_1, 1000)
USER(user_2, 2000)
USER(user_3, 3000)
USER(user_4, 4000)
USER(user_5, 5000)
USER(user_6, 6000)
USER(user_7, 7000)
USER(user_8, 8000)

int main(void) {
    void (*const users[])(void) = {user_1, user_2, user_3, user_4, user_5, user_6, user_7, user_8};
    for (size_t i = 0; i < sizeof users / sizeof *users; i++) users[i]();
    sink = alloc_row();
    sink = alloc_row();
    remember("a");
    remember("four");
    return 0;
}
