#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/destination.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/net/tls.h"
#include "converter/commands/shared/verb.h"

static bool write_key(const char *path, const char *key, GError **error)
{
	g_auto(Destination) place = { 0 };

	if (!destination_find(&place, path, DESTINATION_NEW, error))
		return false;
	auto_fd int fd = destination_create(&place, O_WRONLY);

	if (fd < 0 && errno == EEXIST)
		return fail(error, ERROR_FAILED,
		            "%s exists, and agents may be using it; choose another name", path);
	if (fd >= 0 && fd_write_all(fd, key, strlen(key)) && fsync(fd) == 0)
		return true;
	error_set_from_errno(error, "cannot write %s", path);
	destination_remove(&place, fd);
	return false;
}

static bool run_keygen(Invocation *call, GError **error)
{
	g_autofree char *output = NULL;

	invocation_add(call,
	               &(Option){ NULL, 'o', "output", "FILE",
	                          "the new key file, or - for standard output", .value = &output },
	               1);
	if (!invocation_parse(call, error))
		return false;
	if (!output || call->operands[0])
		return invocation_refuse(call, "name the key file with -o", error);

	g_autofree char *key = tls_key_generate(error);
	if (!key)
		return false;
	if (!g_str_equal(output, "-"))
		return write_key(output, key, error);
	fputs(key, stdout);
	return true;
}

const Verb keygen_verb = {
	.name = "keygen",
	.summary = "Make the key that agents, collect and pull share",
	.synopsis = "-o FILE",
	.details = "Copy the file to both ends, and name it with --key-file.\n\n"
		   "Examples:\n"
		   "  stacktap keygen -o fleet.key\n",
	.run = run_keygen,
};
