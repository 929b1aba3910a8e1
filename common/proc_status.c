#include "common/proc_status.h"

#include "common/sys.h"
#include "common/text.h"

/* The file is read in pieces, since its line of groups can be of any length. */
bool proc_status_number(const char *id, const char *field, uint64_t *out) {
    char buffer[2048];
    struct text path = text_over(buffer, sizeof buffer);
    text_add(&path, "/proc/", id, "/status");
    int fd = sys_open(buffer, O_RDONLY);
    if (fd < 0) return false;

    size_t length = strlen(field), column = 0;
    bool matches = true, in_number = false, found = false;
    uint64_t value = 0;
    for (long size; !found && (size = sys_read(fd, buffer, sizeof buffer)) > 0;) {
        for (long i = 0; i < size && !found; i++) {
            char c = buffer[i];
            bool is_digit = c >= '0' && c <= '9';
            if (column <= length) matches &= c == (column < length ? field[column] : ':');
            if (matches && is_digit) value = (in_number ? value * 10 : 0) + (uint64_t)(c - '0');
            in_number = is_digit;
            column++;
            if (c != '\n') continue;
            found = matches;
            matches = true;
            column = 0;
        }
    }
    sys_close(fd);
    if (found) *out = value;
    return found;
}
