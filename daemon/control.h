/* The control socket. A client sends one line; the reply is a line with one word, then the rest, then the end.
 * Only the daemon's user and root get in, and no client can hold up the loop. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/worker.h"

typedef struct Control Control;
typedef struct ControlClient ControlClient;

/* Must lead to exactly one control_reply, now or later. */
typedef void RequestFunction(void *context, ControlClient *client, const char *request);

/* `disk` is the thread on which the socket's file is looked after. */
Control *control_start(struct ev_loop *loop, const char *path, Worker *disk, RequestFunction *handle, void *context,
                       Error *error);
/* Until this call, clients wait in the socket's queue. */
void control_open(Control *control);
/* Makes the socket again if someone has deleted it. False if the disk is too busy for that now. */
bool control_check(Control *control);
void control_reply(ControlClient *client, const char *word, const char *bytes, size_t length);
/* Takes no more clients, and removes the socket. */
void control_close(Control *control);
void control_free(Control *control);
