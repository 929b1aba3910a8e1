/* The program of docs/tutorial-c.md. It handles 40,000 messages, and its memory grows as it does. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BODY_BYTES = 4000 };

struct message {
    int id;
    char *body;
};

struct message *read_message(int id) {
    struct message *message = malloc(sizeof *message);
    char *body = malloc(BODY_BYTES);
    if (!message || !body) err(1, "cannot read message %d", id);
    memset(body, id % 4 ? 'm' : '!', BODY_BYTES);
    *message = (struct message){id, body};
    return message;
}

void free_message(struct message *message) {
    free(message->body);
    free(message);
}

int deliver(struct message *message) {
    if (message->body[0] == '!') return 0; /* spam */
    free_message(message);
    return 1;
}

static long rss_mib(void) {
    char line[128];
    FILE *statm = fopen("/proc/self/statm", "r");
    if (!statm || !fgets(line, sizeof line, statm)) err(1, "cannot read /proc/self/statm");
    fclose(statm);
    return strtol(line + strcspn(line, " "), NULL, 10) * getpagesize() >> 20;
}

int main(void) {
    int delivered = 0;
    for (int id = 1; id <= 40000; id++) {
        delivered += deliver(read_message(id));
        if (id % 10000 == 0) printf("%d messages, %d delivered: RSS %ld MiB\n", id, delivered, rss_mib());
    }
    return 0;
}
