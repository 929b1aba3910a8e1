/* For each line of input it allocates for a moment, and prints the seconds that this took. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(void) {
    puts("ready");
    for (fflush(stdout); getchar() != EOF; fflush(stdout)) {
        clock_t start = clock();
        for (int i = 0; i < 5000000; i++) {
            void *volatile block = malloc(32 + i % 64);
            free(block);
        }
        printf("%f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    }
}
