/* Inputs and debug files are mapped, so one that shrinks under the converter raises SIGBUS. */
#pragma once

/* The path of the file that this process has mapped at `address`, or NULL. */
char *mapped_file_path_at(const void *address);
