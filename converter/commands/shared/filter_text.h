/* The options that leave part of the input out, for an output to tell its reader. */
#pragma once

#include "converter/commands/shared/profile_options.h"

/* A new string, quoted as for a shell: "--pid 7 --focus 'a|b'". NULL if there are none. */
char *filter_text_new(const ProfileOptions *options);
