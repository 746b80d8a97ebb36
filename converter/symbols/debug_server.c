/*
 * libdebuginfod's time-out is also a floor of 100 KiB/s, and does not cover connecting. So it is
 * turned off, and the progress function gives up when nothing has come for that long.
 */
#include "converter/symbols/debug_server.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/destination.h"
#include "common/base/log.h"

#define DEFAULT_TIMEOUT_SECONDS "5"
#define KEPT_TIMEOUT_VARIABLE "STACKTAP_DEBUGINFOD_TIMEOUT" /* the user's, for a second server */
#define DEBUG_FILE "debuginfo"
#define PROGRAM "executable"
#define CACHE_NAME "debuginfod_client"
/* A collector runs for months, so a silent server gets another chance. */
#define REST_NS (600 * NS_PER_SECOND)

struct DebugServer {
	GMutex lock;
	debuginfod_client *client;
	long timeout_seconds; /* 0 or less: none */
	bool has_warned;
	int64_t resting_until_ns; /* monotonic, as are the other times */
	_Atomic int64_t deadline_ns;

	/* Of the request under way. */
	long received;
	int64_t heard_ns;
	bool is_cancelled;
};

static int should_cancel(debuginfod_client *client, long received, G_GNUC_UNUSED long total)
{
	DebugServer *server = debuginfod_get_user_data(client);
	int64_t now_ns = monotonic_ns();

	/* Until a server has answered, `received` counts only these calls. */
	if (debuginfod_get_url(client) && received != server->received) {
		server->received = received;
		server->heard_ns = now_ns;
	}
	server->is_cancelled =
		now_ns >= server->deadline_ns ||
		(server->timeout_seconds > 0 &&
	         (now_ns - server->heard_ns) / NS_PER_SECOND >= server->timeout_seconds);
	return server->is_cancelled;
}

static bool use_cache(const char *path)
{
	return path && destination_make_own_folder(path) &&
	       g_setenv(DEBUGINFOD_CACHE_PATH_ENV_VAR, path, TRUE);
}

/* libdebuginfod writes and deletes by path, and under sudo the home folder can be the caller's. */
static bool choose_roots_cache(void)
{
	const struct passwd *root = getpwuid(0);
	g_autofree char *given = g_strdup(g_getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR));
	g_autofree char *usual = g_build_filename(g_get_user_cache_dir(), CACHE_NAME, NULL);
	g_autofree char *own =
		g_build_filename(root ? root->pw_dir : "/root", ".cache", CACHE_NAME, NULL);

	if (use_cache(given) || use_cache(usual) || use_cache(own))
		return true;
	log_warning("debuginfod is not asked, since root has no cache of its own; set "
	            "DEBUGINFOD_CACHE_PATH to a folder that only root can change");
	return false;
}

DebugServer *debug_server_new(const char *urls)
{
	if (urls && !*urls)
		return NULL;
	if (urls)
		g_setenv(DEBUGINFOD_URLS_ENV_VAR, urls, TRUE);
	urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR);
	if (!urls || !*urls || (geteuid() == 0 && !choose_roots_cache()))
		return NULL;
	g_setenv(KEPT_TIMEOUT_VARIABLE,
	         g_getenv(DEBUGINFOD_TIMEOUT_ENV_VAR) ?: DEFAULT_TIMEOUT_SECONDS, FALSE);
	g_setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, "0", TRUE);
	g_setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", FALSE);
	debuginfod_client *client = debuginfod_begin();
	if (!client)
		return NULL;
	DebugServer *server = g_new(DebugServer, 1);

	*server = (DebugServer){
		.client = client,
		.deadline_ns = INT64_MAX,
		.timeout_seconds = strtol(g_getenv(KEPT_TIMEOUT_VARIABLE), NULL, 10),
	};
	g_mutex_init(&server->lock);
	debuginfod_set_user_data(client, server);
	debuginfod_set_progressfn(client, should_cancel);
	return server;
}

void debug_server_free(DebugServer *server)
{
	if (!server)
		return;
	debuginfod_end(server->client);
	g_mutex_clear(&server->lock);
	g_free(server);
}

void debug_server_close_at(DebugServer *server, int64_t deadline_ns)
{
	server->deadline_ns = deadline_ns;
}

/* libdebuginfod 0.188 remembers a cancelled download as a file that no server has. */
static void forget_miss(const char *build_id, const char *name)
{
	g_autofree char *usual = g_build_filename(g_get_user_cache_dir(), CACHE_NAME, NULL);
	g_autofree char *marker = g_build_filename(g_getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR) ?: usual,
	                                           build_id, name, NULL);
	struct stat status;

	if (lstat(marker, &status) == 0 && status.st_size == 0)
		unlink(marker);
}

static void note_failure(DebugServer *server, int cause)
{
	const char *urls = g_getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (monotonic_ns() >= server->deadline_ns)
		return;
	if (server->is_cancelled) {
		server->resting_until_ns = monotonic_ns() + REST_NS;
		log_warning("debuginfod at %s %s %ld s and is not asked again for 10 minutes; set "
		            "DEBUGINFOD_TIMEOUT to wait longer",
		            urls, server->received ? "stopped sending for" : "did not answer in",
		            server->timeout_seconds);
	} else if (cause != ENOENT && !server->has_warned) {
		server->has_warned = true;
		log_warning("cannot download from debuginfod at %s: %s; check the URL", urls,
		            g_strerror(cause));
	}
}

static int request(debuginfod_client *client, const char *build_id, const char *wanted, char **path)
{
	const unsigned char *id = (const unsigned char *)build_id;

	if (*wanted == '/')
		return debuginfod_find_source(client, id, 0, wanted, path);
	return g_str_equal(wanted, PROGRAM) ? debuginfod_find_executable(client, id, 0, path)
	                                    : debuginfod_find_debuginfo(client, id, 0, path);
}

/* The name that the cache has for it. */
static char *cache_name_of(const char *wanted)
{
	g_autoptr(GString) name = g_string_new(wanted);

	g_string_replace(name, "#", "#_", 0);
	g_string_replace(name, "/", "##", 0);
	return g_strconcat(*wanted == '/' ? "source" : "", name->str, NULL);
}

/* `wanted` is DEBUG_FILE, PROGRAM or a source file's path. */
static char *fetch(DebugServer *server, const char *build_id, const char *wanted)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&server->lock);
	char *path = NULL;

	if (monotonic_ns() < server->resting_until_ns)
		return NULL;
	server->heard_ns = monotonic_ns();
	server->received = 0;
	server->is_cancelled = false;
	int fd = request(server->client, build_id, wanted, &path);

	if (fd < 0) {
		g_autofree char *name = cache_name_of(wanted);

		if (server->is_cancelled)
			forget_miss(build_id, name);
		note_failure(server, -fd);
		return NULL;
	}
	close(fd);
	return path;
}

char *debug_server_fetch(DebugServer *server, const char *build_id)
{
	return fetch(server, build_id, DEBUG_FILE);
}

char *debug_server_fetch_program(DebugServer *server, const char *build_id)
{
	return fetch(server, build_id, PROGRAM);
}

char *debug_server_fetch_source(DebugServer *server, const char *build_id, const char *path)
{
	return fetch(server, build_id, path);
}
