/* The signals that a program which has the terminal must take in its own time. */
#pragma once

/* Blocks them for good, and gives a signalfd. A write to a closed pipe then just fails. */
int signals_catch(void);

/* Stops this process as Ctrl-Z would have, until it is continued. */
void signals_suspend(void);
