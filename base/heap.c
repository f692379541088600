#include "base/heap.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/text.h"

#define TUNABLES "GLIBC_TUNABLES"
#define NO_THREAD_CACHES "glibc.malloc.tcache_count=0"

/* Each thread would keep hundreds of freed blocks, scattered over the heap, and each pins its page: over many
 * captures that adds up to 2 MB. Only the environment at the start of a program can turn that off. */
static void restart_without_thread_caches(char *const *argv) {
    const char *tunables = getenv(TUNABLES);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands over the path as a number. */
    const char *program = (const char *)getauxval(AT_EXECFN);
    /* A privileged program loses the variable on the way, and would start again for ever. */
    bool privileged = getauxval(AT_SECURE);
    /* When the loader itself was the command, its options, such as a library path, would be lost. */
    bool through_loader = !getauxval(AT_BASE);
    if (!tunables && program && !privileged && !through_loader && setenv(TUNABLES, NO_THREAD_CACHES, 0) == 0)
        execv(program, argv);
    if (text_equal(getenv(TUNABLES), NO_THREAD_CACHES))
        unsetenv(TUNABLES);
}

void heap_prepare(char *const *argv) {
    restart_without_thread_caches(argv);
    /* One arena and a fixed threshold let the memory of a large snapshot go back to the system. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 512 * 1024);
}
