/* Sets the C library's allocator up for a process that runs for months and is large only for moments. */
#pragma once

/* Call it before anything else: it may start the program again, with the same arguments and the same pid. */
void heap_prepare(char *const *argv);
