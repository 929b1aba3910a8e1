// 100 MB is reachable from a global. The real leak is 48 kB that nothing points to.
// env: MEMTRACK_RETAINERS=1
// list: top_sites
// view: --metric lost
// bytes: 48000
#include <stdlib.h>

struct node {
    struct node *next;
    char text[992];
} * table;

__attribute__((noinline)) static int parse(int n) {
    char *token = calloc(1, 48);  // ANSWER
    return token[n % 48];
}

int main(void) {
    int sum = 0;
    for (int i = 0; i < 100000; i++) {
        struct node *node = calloc(1, sizeof *node);
        node->next = table;
        table = node;
        if (i % 100 == 0) sum += parse(i);
    }
    return sum;
}
