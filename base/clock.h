/* The clocks, in seconds. Durations use the steady one; only names and labels use the wall. */
#pragma once

/* Since boot, suspension included. Never steps, and means the same to every process until the next boot. */
double clock_steady(void);
/* Since 1970. */
double clock_wall(void);
/* The CPU time that the calling thread has used. */
double clock_thread_cpu(void);
void clock_sleep(double seconds);
