/*
 * An arena that reports its blocks through memtrack.h. Each of 1,000 requests parses 50 tokens of 24 bytes
 * and then rewinds the arena, but keeps one 100-byte name: 100,000 bytes leak inside it.
 */
#include <memtrack.h>
#include <stdio.h>
#include <stdlib.h>

struct arena {
    char *start;
    size_t used;
};

static struct arena arena_new(size_t capacity) {
    memtrack_pool_backing_begin();
    struct arena arena = {malloc(capacity), 0};
    memtrack_pool_backing_end();
    if (!arena.start) abort();
    return arena;
}

static void *arena_take(struct arena *arena, size_t size) {
    void *block = arena->start + arena->used;
    arena->used += size;
    memtrack_pool_alloc(block, size);
    return block;
}

static void arena_rewind(struct arena *arena, size_t mark) {
    memtrack_pool_free_range(arena->start + mark, arena->used - mark);
    arena->used = mark;
}

static void intern_name(struct arena *arena) { arena_take(arena, 100); }

static void parse(struct arena *arena) {
    size_t mark = arena->used;
    for (int token = 0; token < 50; token++) arena_take(arena, 24);
    arena_rewind(arena, mark);
}

int main(void) {
    static struct arena arena;
    arena = arena_new(1 << 20);
    for (int request = 0; request < 1000; request++) {
        intern_name(&arena);
        parse(&arena);
    }
    printf("%zu bytes of the arena are in use\n", arena.used);
    return 0;
}
