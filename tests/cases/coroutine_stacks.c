// Switches between coroutines with 16 KiB stacks, half from the heap and half from
// mmap. Every stack has an unreadable page directly above and below it.
// build: -Wl,-z,now
// not on musl: it has no makecontext
// exit: 0
// expect: allocations heap_coroutine;coroutine_block = 200
// expect: leaked heap_coroutine;coroutine_block = 50200
// expect: allocations mapped_coroutine;coroutine_block = 200
// expect: leaked mapped_coroutine;coroutine_block = 51400
// expect: leaked main;scheduler_block = 13150

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "case.h"

enum { COROUTINES = 8, STEPS = 50 };
static ucontext_t scheduler, coroutines[COROUTINES];

FRAME void coroutine_block(size_t size) { need(malloc(size)); }
FRAME void scheduler_block(void) { need(malloc(263)); }

FRAME void heap_coroutine(int self) {
    for (;;) {
        coroutine_block(251);
        CHECK(swapcontext(&coroutines[self], &scheduler) == 0);
    }
}

FRAME void mapped_coroutine(int self) {
    for (;;) {
        coroutine_block(257);
        CHECK(swapcontext(&coroutines[self], &scheduler) == 0);
    }
}

FRAME char *create_coroutine(int index, size_t page, size_t size) {
    int on_heap = index % 2;
    size_t total = size + 2 * page;
    char *area = on_heap ? aligned_alloc(page, total)
                         : mmap(NULL, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != NULL && area != MAP_FAILED);
    CHECK(mprotect(area, page, PROT_NONE) == 0 && mprotect(area + page + size, page, PROT_NONE) == 0);
    ucontext_t *context = &coroutines[index];
    CHECK(getcontext(context) == 0);
    context->uc_stack.ss_sp = area + page;
    context->uc_stack.ss_size = size;
    makecontext(context, (void (*)(void))(on_heap ? heap_coroutine : mapped_coroutine), 1, index);
    return area;
}

FRAME void resume(int index) { CHECK(swapcontext(&scheduler, &coroutines[index]) == 0); }

int main(void) {
    size_t page = sysconf(_SC_PAGESIZE), size = page > 16384 ? page : 16384;
    char *areas[COROUTINES];
    for (int i = 0; i < COROUTINES; i++) areas[i] = create_coroutine(i, page, size);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < COROUTINES; i++) resume(i);
        scheduler_block();
    }
    for (int i = 0; i < COROUTINES; i++)
        CHECK(mprotect(areas[i], size + 2 * page, PROT_READ | PROT_WRITE) == 0);
    say_ok();
}
