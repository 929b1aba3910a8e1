/* Handles 100 requests. Each frees its scratch buffer, but forgets its 1,000-byte session. */
#include <stdio.h>
#include <stdlib.h>

enum { REQUESTS = 100, SESSION_BYTES = 1000, SCRATCH_BYTES = 50000 };

static void *current_session;

static void open_session(void) { current_session = malloc(SESSION_BYTES); }

static void parse_request(void) {
    void *scratch = malloc(SCRATCH_BYTES);
    free(scratch);
}

static void handle_request(void) {
    open_session();
    parse_request();
}

int main(void) {
    for (int i = 0; i < REQUESTS; i++) handle_request();
    printf("handled %d requests\n", REQUESTS);
    return current_session == NULL;
}
