/* Allocates in a way that packs badly, for so many rounds. It has an early peak, an old block and a slow
 * leak. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SLOTS = 2000, STEPS = 20000 };

static void *volatile kept;
static int rounds;

static void first_block(void) { kept = malloc(777777); }
static void spike(void) { free(kept = malloc(50000000)); }
static void drip(void) { kept = malloc(20000); }

static void *churn(void *seed) {
    void *slots[SLOTS] = {0};
    unsigned state = (unsigned)(size_t)seed;
    for (int round = 0; round < rounds; round++) {
        for (int step = 0; step < STEPS; step++) {
            void **slot = &slots[rand_r(&state) % SLOTS];
            free(*slot);
            *slot = malloc(1 + rand_r(&state) % 500);
        }
        munmap(mmap(NULL, 8192, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 8192);
        if (!seed) drip();
        usleep(5000);
    }
    for (int i = 0; i < SLOTS; i++) free(slots[i]);
    return NULL;
}

int main(int argc, char **argv) {
    rounds = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    first_block();
    spike();
    *(volatile char *)mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    pthread_t thread;
    pthread_create(&thread, NULL, churn, (void *)1);
    churn(NULL);
    return pthread_join(thread, NULL);
}
