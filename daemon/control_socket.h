/* Unix sockets by path, however long the path is. Each returns a descriptor, or -1 with errno set. */
#pragma once

int control_socket_connect(const char *path);
/* Replaces a socket that nobody listens on. Fails with EADDRINUSE if somebody does, and EEXIST for any other file. */
int control_socket_listen(const char *path);
