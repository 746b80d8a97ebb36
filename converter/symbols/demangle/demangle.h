/*
 * Turns the names that compilers give functions back into the names that their authors gave them.
 */
#pragma once

/*
 * A new string: the symbol without what a compiler appends to a piece or a copy of a function,
 * such as .cold, .part.0, .isra.0 or .llvm.123.
 */
char *symbol_without_clone_suffix(const char *symbol);

/*
 * A new string: the C++ or Rust name, or else the symbol itself. C++ keeps its parameters; Rust
 * loses its hash. A clone suffix or @plt stays as it is written.
 */
char *demangle(const char *symbol);
