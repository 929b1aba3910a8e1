// Closes every descriptor above stderr, then reuses those numbers for its own file.
// The file must hold only what the program wrote, at the offset where it left off.
// exit: 0
// expect: allocated main;before_closing = 17300
// expect: allocations main;after_closing = 20000
// expect: leaked main;after_closing = 3580

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "case.h"

FRAME void before_closing(void) {
    for (int i = 0; i < 100; i++) need(malloc(173));
}

FRAME void after_closing(void) {
    for (int i = 0; i < 20000; i++) {
        void *block = need(malloc(179));
        if (i % 1000) free(block);
    }
}

int main(void) {
    before_closing();
    long limit = sysconf(_SC_OPEN_MAX);
    for (int fd = 3; fd < limit && fd < 65536; fd++) close(fd);
    char name[] = "own-file-XXXXXX";
    int file = mkstemp(name);
    CHECK(file == 3 && unlink(name) == 0);
    int end = limit > 1024 ? 1000 : (int)limit - 24;
    for (int fd = 4; fd < end; fd++) CHECK(dup2(file, fd) == fd);

    CHECK(write(file, "begin ", 6) == 6);
    after_closing();
    usleep(50000);
    CHECK(write(file, "end", 3) == 3);

    char text[64];
    CHECK(pread(file, text, sizeof text, 0) == 9 && memcmp(text, "begin end", 9) == 0);
    for (int fd = 3; fd < end; fd++) CHECK(lseek(fd, 0, SEEK_CUR) == 9);
    say_ok();
}
