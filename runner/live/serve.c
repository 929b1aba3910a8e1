/* `memtrack serve`: a profile over HTTP, for browsers and for scrapers. */
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "runner/commands.h"
#include "runner/live/pages.h"

#define DEFAULT_ADDRESS "127.0.0.1:6061"

enum { CONNECTIONS_MAX = 32, REQUEST_BYTES_MAX = 16 << 10, IDLE_SECONDS_MAX = 30 };

struct server {
    struct pages pages;
    char **hosts; /* the names that it may be called by; or NULL */
};

/* A web page can make a name of its own lead here, and then read the answers. It cannot do so with an
 * address. */
static bool is_own_host(const struct server *server, const char *header) {
    g_autofree char *uri = header && !strpbrk(header, "@/?#") ? g_strconcat("http://", header, NULL) : NULL;
    g_autofree char *host = NULL;
    if (!uri || !g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL)) return false;
    for (char **name = server->hosts; name && *name; name++)
        if (!g_ascii_strcasecmp(host, *name)) return true;
    return g_hostname_is_ip_address(host) || !g_ascii_strcasecmp(host, "localhost");
}

static struct page page_for(struct server *server, struct MHD_Connection *connection, const char *method,
                            const char *path) {
    if (!is_own_host(server, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST)))
        return page_of_error(MHD_HTTP_FORBIDDEN,
                             "This server has another name. Use its address, or give it --host.");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return page_of_error(MHD_HTTP_METHOD_NOT_ALLOWED, "This server is read-only.");
    return pages_get(&server->pages, path,
                     MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "seconds"));
}

/* It answers as soon as the headers are there, so no body is ever read. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **state) {
    (void)version, (void)body, (void)body_size, (void)state;
    struct page page = page_for(server, connection, method, path);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(page.size, page.body, MHD_RESPMEM_MUST_FREE);
    if (!response) return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, page.type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (page.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    enum MHD_Result result = MHD_queue_response(connection, page.status, response);
    MHD_destroy_response(response);
    return result;
}

static bool is_loopback(const struct sockaddr *address) {
    return address->sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr)
               : ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
                     IN_LOOPBACKNET;
}

/* Returns the socket, or -1. A port alone stays on loopback. */
static int listen_on(const char *text, char **host, bool *is_local, GError **error) {
    g_autofree char *uri = g_strconcat("http://", *text == ':' ? "127.0.0.1" : "", text, NULL);
    int port = -1;
    if (!g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, host, &port, NULL) || port < 0)
        return fail(error, "--listen %s is not ADDRESS:PORT, such as " DEFAULT_ADDRESS, text), -1;
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *found;
    int problem = getaddrinfo(*host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (problem) return fail(error, "cannot listen on %s: %s", text, gai_strerror(problem)), -1;
    int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool listens = listener >= 0 && !setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) &&
                   !bind(listener, found->ai_addr, found->ai_addrlen) && !listen(listener, SOMAXCONN);
    if (!listens) fail(error, "cannot listen on %s: %s", text, g_strerror(errno));
    *is_local = is_loopback(found->ai_addr);
    freeaddrinfo(found);
    return listens ? listener : -1;
}

static bool serve(struct server *server, const char *address, GError **error) {
    g_autofree char *host = NULL;
    bool is_local = false;
    int listener = listen_on(address, &host, &is_local, error);
    if (listener < 0) return false;
    server->pages.no_source = !is_local;
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    /* The port is at the same place for both kinds of address. */
    struct sockaddr_in6 bound = {0};
    getsockname(listener, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
        server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES_MAX, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS_MAX, MHD_OPTION_END);
    if (!daemon) return fail(error, "cannot start the server: %s", g_strerror(errno));
    g_autofree char *uri =
        g_uri_join(G_URI_FLAGS_NONE, "http", NULL, host, ntohs(bound.sin6_port), "/", NULL, NULL);
    printf("%s\n", uri);
    fflush(stdout);
    sigwait(&signals, &(int){0});
    pages_close(&server->pages);
    MHD_stop_daemon(daemon);
    return true;
}

int command_serve(char **arguments) {
    g_autofree char *address = NULL, *run = NULL;
    g_auto(GStrv) hosts = NULL;
    const GOptionEntry entries[] = {{"listen", 0, 0, G_OPTION_ARG_FILENAME, &address,
                                     "Where to listen (default: " DEFAULT_ADDRESS ")", "ADDRESS:PORT"},
                                    {"host", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &hosts,
                                     "A name that requests may call it by; repeatable", "NAME"},
                                    {"run", 0, 0, G_OPTION_ARG_FILENAME, &run,
                                     "Which run to serve (default: the newest at each request)", "ID"},
                                    {0}};
    g_autoptr(GOptionContext) context = g_option_context_new("PROFILE");
    g_option_context_set_summary(context,
                                 "Serves the report, pprof profiles and Prometheus metrics of a recording.");
    g_option_context_set_description(
        context, "Examples:\n  memtrack serve profile/\n  memtrack serve profile/ --listen 0.0.0.0:6061\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_auto(GStrv) words = parse_command_line(context, arguments);
    if (!words) return EXIT_ERROR;

    g_autoptr(GError) error = NULL;
    struct server server = {.hosts = hosts};
    if (g_strv_length(words) != 1)
        fail(&error, "give one profile folder, as in `memtrack serve profile/`");
    else if ((server.pages.view = live_view_new(words[0], run, &error)))
        serve(&server, address ? address : DEFAULT_ADDRESS, &error);
    g_clear_pointer(&server.pages.view, live_view_free);
    if (error) say("%s", error->message);
    return error ? EXIT_ERROR : 0;
}
