/* A function's instructions in the order of their addresses, with their lines between them. */
#pragma once

#include "converter/annotate/machine_code.h"
#include "converter/annotate/sheet.h"

/* With no code, it lists the addresses that cost anything. */
void code_listing_print(const Sheet *sheet, MachineCode *code);
