#include "common/base/error.h"
#include "common/base/units.h"
#include "converter/collect/collector.h"
#include "converter/commands/shared/verb.h"

enum { MIN_MAX_SIZE = 64 << 10 };

/* The values as they were typed. */
typedef struct {
	char *listen;
	char *output;
	char *key_file;
	char *max_size;
	char *max_age;
	gboolean insecure;
	PusherConfig push;
} Words;

static void words_clear(Words *words)
{
	g_free(words->listen);
	g_free(words->output);
	g_free(words->key_file);
	g_free(words->max_size);
	g_free(words->max_age);
	g_free(words->push.server.url);
	g_free(words->push.server.tenant);
	g_free(words->push.server.credentials_file);
	g_strfreev(words->push.symbols.debug_dirs);
	g_free(words->push.symbols.debuginfod_url);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

static bool parse_words(Invocation *call, Words *words, GError **error)
{
	PyroscopeConfig *server = &words->push.server;
	SymbolOptions *symbols = &words->push.symbols;
	const Option options[] = {
		{ NULL, 0, "listen", "ADDRESS:PORT",
		  "where agents --send to; [::] is every address", .value = &words->listen },
		{ NULL, 'o', "output", "DIR", "store traces here, in a folder for each host",
		  .value = &words->output },
		{ NULL, 0, "key-file", "FILE", "use TLS, with this key from 'stacktap keygen'",
		  .value = &words->key_file },
		{ NULL, 0, "insecure", NULL, "go beyond loopback without a key",
		  .flag = &words->insecure },
		{ NULL, 0, "max-size", "SIZE", "delete the oldest traces past this total",
		  .value = &words->max_size },
		{ NULL, 0, "max-age", "DURATION", "delete traces that are older",
		  .value = &words->max_age },
		{ "Pyroscope", 0, "pyroscope", "URL", "also push profiles to this server",
		  .value = &server->url },
		{ "Pyroscope", 0, "tenant", "ID", "for a server with several",
		  .value = &server->tenant },
		{ "Pyroscope", 0, "credentials", "FILE", "holds USER:PASSWORD, or a token",
		  .value = &server->credentials_file },
		{ "Pyroscope", 0, "debug-dir", "DIR", "find debug files below DIR (repeatable)",
		  .values = &symbols->debug_dirs },
		{ "Pyroscope", 0, "debuginfod", "URL", "or fetch them (default: DEBUGINFOD_URLS)",
		  .value = &symbols->debuginfod_url },
	};

	invocation_add(call, options, G_N_ELEMENTS(options));
	if (!invocation_parse(call, error))
		return false;
	if (!words->listen || !words->output || call->operands[0])
		return invocation_refuse(call, "give --listen ADDRESS:PORT and -o DIR", error);
	if (g_str_equal(words->output, "-"))
		return invocation_refuse(call, "-o takes a folder here", error);
	if (!server->url && (server->tenant || server->credentials_file || symbols->debug_dirs ||
	                     symbols->debuginfod_url))
		return invocation_refuse(
			call,
			"--tenant, --credentials, --debug-dir and --debuginfod go with --pyroscope",
			error);
	return true;
}

static bool parse_limits(const Words *words, ArchiveConfig *archive, GError **error)
{
	if (words->max_size &&
	    !parse_size("--max-size", words->max_size, &archive->max_size, error))
		return false;
	if (words->max_size && archive->max_size < MIN_MAX_SIZE)
		return fail(error, ERROR_USAGE,
		            "--max-size: %s would keep nothing; give a size such as 10G",
		            words->max_size);
	return !words->max_age ||
	       parse_duration("--max-age", words->max_age, &archive->max_age_ns, error);
}

static bool run_collect(Invocation *call, GError **error)
{
	g_auto(Words) words = { 0 };
	g_autoptr(TlsKey) key = NULL;
	CollectorConfig config = { 0 };

	if (!parse_words(call, &words, error) || !parse_limits(&words, &config.archive, error) ||
	    !address_parse("--listen", words.listen, &config.address, error) ||
	    !tls_protect(&config.address, words.key_file, words.insecure, &key, error))
		return false;
	config.key = key;
	config.archive.folder = words.output;
	config.push = words.push.server.url ? &words.push : NULL;
	return collector_run(&config, error);
}

const Verb collect_verb = {
	.name = "collect",
	.summary = "Store the traces that agents send",
	.synopsis = "--listen ADDRESS:PORT -o DIR [options]",
	.details = "Without --credentials, " PYROSCOPE_CREDENTIALS_VARIABLE " is used.\n\n"
		   "Examples:\n"
		   "  stacktap collect --listen [::]:7400 --key-file key -o traces --max-size 50G\n"
		   "  sudo stacktap-agent --name nginx --send collector:7400 --key-file key\n"
		   "  stacktap convert traces --where host=web1 --last 10m -o web1.svg\n",
	.run = run_collect,
};
