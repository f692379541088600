#include "daemon/control.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "daemon/control_socket.h"

enum { CLIENTS_MAX = 32, REQUEST_LIMIT = 4096, CLIENT_SECONDS = 5 };

struct ControlClient {
    ControlClient *next;
    Control *control;
    ev_io io;
    ev_timer patience; /* runs while the next step is the client's */
    Buffer bytes;      /* the request, then the reply */
    size_t sent;
};

struct Control {
    struct ev_loop *loop;
    char *path;
    Worker *disk;
    RequestFunction *handle;
    void *context;
    ev_io listener;
    int remade; /* a new listening socket from the disk thread, or -1 */
    ControlClient *clients;
};

static void drop(ControlClient *client) {
    ControlClient **link = &client->control->clients;
    while (*link != client)
        link = &(*link)->next;
    *link = client->next;
    ev_io_stop(client->control->loop, &client->io);
    ev_timer_stop(client->control->loop, &client->patience);
    close(client->io.fd);
    buffer_free(&client->bytes);
    free(client);
}

static void on_impatient(struct ev_loop *loop, ev_timer *timer, int events) {
    (void)loop, (void)events;
    drop(timer->data);
}

static void on_writable(struct ev_loop *loop, ev_io *io, int events) {
    (void)loop, (void)events;
    ControlClient *client = io->data;
    ssize_t sent = send(io->fd, client->bytes.data + client->sent, client->bytes.length - client->sent, MSG_NOSIGNAL);
    client->sent += sent > 0 ? (size_t)sent : 0;
    if (client->sent == client->bytes.length || (sent < 0 && errno != EAGAIN))
        drop(client);
}

void control_reply(ControlClient *client, const char *word, const char *bytes, size_t length) {
    struct ev_loop *loop = client->control->loop;
    buffer_set_length(&client->bytes, 0);
    buffer_printf(&client->bytes, "%s\n", word);
    buffer_append(&client->bytes, bytes, length);
    ev_io_init(&client->io, on_writable, client->io.fd, EV_WRITE);
    ev_io_start(loop, &client->io);
    ev_timer_again(loop, &client->patience);
    on_writable(loop, &client->io, 0);
}

static void on_readable(struct ev_loop *loop, ev_io *io, int events) {
    (void)events;
    ControlClient *client = io->data;
    ssize_t got = read(io->fd, buffer_reserve(&client->bytes, REQUEST_LIMIT), REQUEST_LIMIT);
    buffer_set_length(&client->bytes, client->bytes.length + (got > 0 ? (size_t)got : 0));
    const char *end = strchr(client->bytes.data, '\n');
    if (end) {
        char *request = xstrndup(client->bytes.data, (size_t)(end - client->bytes.data));
        ev_io_stop(loop, io);
        ev_timer_stop(loop, &client->patience);
        client->control->handle(client->control->context, client, request);
        free(request);
    } else if (got == 0 || (got < 0 && errno != EAGAIN) || client->bytes.length > REQUEST_LIMIT) {
        drop(client);
    }
}

/* When there are too many, the one that has dawdled longest makes way. */
static bool make_room(Control *control) {
    size_t count = 0;
    ControlClient *slowest = NULL;
    for (ControlClient *client = control->clients; client; client = client->next, count++)
        slowest = ev_is_active(&client->patience) ? client : slowest;
    if (count >= CLIENTS_MAX && slowest)
        drop(slowest);
    return count < CLIENTS_MAX || slowest;
}

static void on_connection(struct ev_loop *loop, ev_io *io, int events) {
    (void)events;
    Control *control = io->data;
    int fd = accept4(io->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    struct ucred peer;
    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        (peer.uid != 0 && peer.uid != geteuid()) || !make_room(control)) {
        file_close(fd);
        return;
    }
    ControlClient *client = xcalloc(1, sizeof *client);
    *client = (ControlClient){.next = control->clients, .control = control};
    ev_io_init(&client->io, on_readable, fd, EV_READ);
    ev_timer_init(&client->patience, on_impatient, 0, CLIENT_SECONDS);
    client->io.data = client->patience.data = control->clients = client;
    ev_io_start(loop, &client->io);
    ev_timer_again(loop, &client->patience);
}

static void listen_on(Control *control, int fd) {
    ev_io_init(&control->listener, on_connection, fd, EV_READ);
    control->listener.data = control;
}

static void remake_if_gone(void *argument) {
    Control *control = argument;
    control->remade = access(control->path, F_OK) != 0 && errno == ENOENT ? control_socket_listen(control->path) : -1;
}

static void adopt_remade(void *argument) {
    Control *control = argument;
    if (control->remade < 0 || !ev_is_active(&control->listener)) {
        file_close(control->remade);
        return;
    }
    ev_io_stop(control->loop, &control->listener);
    close(control->listener.fd);
    listen_on(control, control->remade);
    ev_io_start(control->loop, &control->listener);
}

bool control_check(Control *control) {
    return worker_idle(control->disk) && worker_submit(control->disk, remake_if_gone, adopt_remade, control);
}

Control *control_start(struct ev_loop *loop, const char *path, Worker *disk, RequestFunction *handle, void *context,
                       Error *error) {
    int fd = control_socket_listen(path);
    if (fd < 0) {
        error_set(error, "cannot listen on %s: %s", path,
                  errno == EADDRINUSE ? "another myflight is using it; give each its own controlSocket"
                                      : strerror(errno));
        return NULL;
    }
    Control *control = xcalloc(1, sizeof *control);
    *control = (Control){.loop = loop, .path = xstrdup(path), .disk = disk, .handle = handle, .context = context};
    listen_on(control, fd);
    return control;
}

void control_open(Control *control) {
    ev_io_start(control->loop, &control->listener);
}

static void remove_socket(void *argument) {
    unlink(((Control *)argument)->path);
}

static void socket_removed(void *argument) {
    (void)argument;
}

void control_close(Control *control) {
    ev_io_stop(control->loop, &control->listener);
    close(control->listener.fd);
    worker_submit(control->disk, remove_socket, socket_removed, control);
}

void control_free(Control *control) {
    for (ControlClient *client = control->clients, *next = NULL; client; client = next) {
        next = client->next;
        drop(client);
    }
    free(control->path);
    free(control);
}
