/* Holds 8 MB. For the line `leak` it starts a thread that leaks, and for any other it keeps 1 MB more. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile kept;

static void hold_table(void) { kept = malloc(8000000); /* a comment that only the source has */ }
static void add_one(void) { kept = malloc(1000000); }
static void drip(void) { kept = malloc(2000); }

static void *leak_slowly(void *unused) {
    pthread_setname_np(pthread_self(), "dripper");
    while (!usleep(20000)) drip();
    return unused;
}

int main(void) {
    hold_table();
    for (char line[20] = "ready\n";
         write(STDOUT_FILENO, line, strlen(line)) > 0 && fgets(line, sizeof line, stdin);) {
        pthread_t thread;
        if (strcmp(line, "leak\n") != 0)
            add_one();
        else
            pthread_create(&thread, NULL, leak_slowly, NULL);
    }
}
