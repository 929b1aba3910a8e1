#include "runner/attach/outcome.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

#define FOLDER_MARK '+'

void outcome_tell_error(int socket, const char *message) {
    send(socket, message, strlen(message), MSG_NOSIGNAL);
}

void outcome_tell_folder(int socket, const char *folder) {
    g_autofree char *message = g_strdup_printf("%c%s", FOLDER_MARK, folder);
    send(socket, message, strlen(message), MSG_NOSIGNAL);
}

bool outcome_hear(int socket, const char *if_silent, char folder[PATH_MAX], GError **error) {
    char message[PATH_MAX] = "";
    if (TEMP_FAILURE_RETRY(recv(socket, message, sizeof message - 1, 0)) <= 0)
        return fail(error, "%s", if_silent);
    if (*message != FOLDER_MARK) return fail(error, "%s", message);
    g_strlcpy(folder, message + 1, PATH_MAX);
    return true;
}
