#include "converter/commands/shared/unprivileged.h"

#include "common/base/rights.h"

bool unprivileged_begin(const SymbolOptions *symbols, Places *places, GError **error)
{
	*places = (Places){ .sysroot = symbols->sysroot,
		            .debug_folders = symbols->debug_dirs,
		            .debug_dirs = debug_dirs_new(symbols->debug_dirs),
		            .opener = opener_new(error) };
	debug_dirs_list(places->debug_dirs, places->opener);
	if (!places->opener || !rights_give_up(error))
		return false;
	places->server = debug_server_new(symbols->debuginfod_url); /* with the caller's cache */
	return true;
}
