#include "converter/collect/pyroscope.h"

#include <curl/curl.h>
#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/net/secret_file.h"
#include "converter/collect/push_request.h"

#define PUSH_PATH "/push.v1.PusherService/Push"
#define FIRST_PAUSE_NS (250 * NS_PER_MS)
#define LONGEST_PAUSE_NS (60 * NS_PER_SECOND)
#define COMPLAINT_INTERVAL_NS (60 * NS_PER_SECOND)

enum { MAX_ATTEMPTS = 8, CONNECT_SECONDS = 10, REQUEST_SECONDS = 60, MAX_ANSWER_SIZE = 64 << 10 };
enum { MAX_QUOTE_SIZE = 300 };

struct Pyroscope {
	const PyroscopeConfig *config;
	CURL *curl;
	struct curl_slist *headers;
	GPtrArray *secrets; /* in each form that a server could echo */
	GString *answer;
	_Atomic int64_t deadline_ns;
	uint64_t failures;
	int64_t complaint_ns;
	long complaint_status;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static bool has_part(CURLU *url, CURLUPart part)
{
	char *text = NULL;
	bool is_there = curl_url_get(url, part, &text, 0) == CURLUE_OK;

	curl_free(text);
	return is_there;
}

/* No message shows a URL before it is known to hold no password. */
static bool set_url(Pyroscope *server, GError **error)
{
	g_autofree char *base = g_strdup(server->config->url);
	g_autoptr(CURLU) url = curl_url();

	if (!g_regex_match_simple("^https?://", base, G_REGEX_CASELESS | G_REGEX_RAW, 0) ||
	    curl_url_set(url, CURLUPART_URL, base, 0) != CURLUE_OK ||
	    has_part(url, CURLUPART_QUERY) || has_part(url, CURLUPART_FRAGMENT))
		return fail(
			error, ERROR_USAGE,
			"--pyroscope takes the server's base URL, such as http://localhost:4040");
	if (has_part(url, CURLUPART_USER))
		return fail(error, ERROR_USAGE,
		            "--pyroscope: other users can see a password in a URL; give "
		            "--credentials FILE");
	while (g_str_has_suffix(base, "/"))
		base[strlen(base) - 1] = '\0';
	g_autofree char *whole =
		g_strconcat(base, g_str_has_suffix(base, PUSH_PATH) ? "" : PUSH_PATH, NULL);
	curl_easy_setopt(server->curl, CURLOPT_URL, whole);
	return true;
}

static void add_header(Pyroscope *server, const char *start, const char *value)
{
	g_autofree char *line = g_strconcat(start, value, NULL);

	server->headers = curl_slist_append(server->headers, line);
}

static bool is_one_word(const char *text)
{
	return g_regex_match_simple("^[!-~]+\\z", text, G_REGEX_RAW, 0);
}

static bool add_credentials(Pyroscope *server, GError **error)
{
	const char *path = server->config->credentials_file;
	const char *variable = g_getenv(PYROSCOPE_CREDENTIALS_VARIABLE) ?: "";
	char *secret = path ? secret_file_read(path, error) : g_strstrip(g_strdup(variable));

	if (!secret)
		return false;
	g_ptr_array_add(server->secrets, secret);
	if (!*secret)
		return true;
	const char *colon = strchr(secret, ':');
	if (colon) {
		char *encoded = g_base64_encode((const guchar *)secret, strlen(secret));

		g_ptr_array_add(server->secrets, encoded);
		g_ptr_array_add(server->secrets, g_strdup(colon + 1));
		add_header(server, "Authorization: Basic ", encoded);
	} else if (is_one_word(secret)) {
		add_header(server, "Authorization: Bearer ", secret);
	} else {
		return fail(error, ERROR_CORRUPT, "%s should hold USER:PASSWORD, or just a token",
		            path ?: PYROSCOPE_CREDENTIALS_VARIABLE);
	}
	if (g_ascii_strncasecmp(server->config->url, "https", strlen("https")) != 0)
		log_warning("the credentials go to %s unencrypted; use https", server->config->url);
	return true;
}

static bool add_tenant(Pyroscope *server, GError **error)
{
	const char *tenant = server->config->tenant;

	if (tenant && !is_one_word(tenant))
		return fail(error, ERROR_USAGE, "--tenant: '%s' is not one word of ASCII", tenant);
	if (tenant)
		add_header(server, "X-Scope-OrgID: ", tenant);
	return true;
}

static size_t keep_answer(const char *bytes, G_GNUC_UNUSED size_t one, size_t size, void *answer)
{
	if (((GString *)answer)->len < MAX_ANSWER_SIZE)
		g_string_append_len(answer, bytes, (gssize)size);
	return size;
}

static int should_abort(void *server, G_GNUC_UNUSED curl_off_t to_download,
                        G_GNUC_UNUSED curl_off_t downloaded, G_GNUC_UNUSED curl_off_t to_upload,
                        G_GNUC_UNUSED curl_off_t uploaded)
{
	return pyroscope_is_closed(server);
}

Pyroscope *pyroscope_new(const PyroscopeConfig *config, GError **error)
{
	Pyroscope *server = g_new(Pyroscope, 1);
	CURL *curl = curl_easy_init();

	*server = (Pyroscope){ .config = config,
		               .curl = curl,
		               .secrets = g_ptr_array_new_with_free_func(g_free),
		               .answer = g_string_new(NULL),
		               .deadline_ns = INT64_MAX };
	if (!set_url(server, error) || !add_tenant(server, error) ||
	    !add_credentials(server, error)) {
		pyroscope_free(server);
		return NULL;
	}
	add_header(server, "Content-Type: ", "application/json");
	add_header(server, "Expect:", "");
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, server->headers);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "stacktap/" STACKTAP_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_answer);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, server->answer);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_abort);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, server);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	return server;
}

void pyroscope_free(Pyroscope *server)
{
	if (!server)
		return;
	curl_easy_cleanup(server->curl);
	curl_slist_free_all(server->headers);
	g_ptr_array_unref(server->secrets);
	g_string_free(server->answer, TRUE);
	g_free(server);
}

void pyroscope_close_at(Pyroscope *server, int64_t deadline_ns)
{
	server->deadline_ns = deadline_ns;
}

bool pyroscope_is_closed(const Pyroscope *server)
{
	return monotonic_ns() >= server->deadline_ns;
}

uint64_t pyroscope_failures(const Pyroscope *server)
{
	return server->failures;
}

static const char *quote_answer(Pyroscope *server)
{
	for (guint i = 0; i < server->secrets->len; i++)
		if (*(char *)server->secrets->pdata[i])
			g_string_replace(server->answer, server->secrets->pdata[i], "[hidden]", 0);
	return g_strstrip(g_string_truncate(server->answer, MAX_QUOTE_SIZE)->str);
}

/* `status` is HTTP's, or 0 if there was no answer. */
static void complain(Pyroscope *server, CURLcode code, long status, const char *outcome)
{
	const char *url = server->config->url;

	if (monotonic_ns() < server->complaint_ns && status == server->complaint_status)
		return;
	server->complaint_ns = monotonic_ns() + COMPLAINT_INTERVAL_NS;
	server->complaint_status = status;
	if (!status)
		log_warning("cannot push to %s, %s: %s", url, outcome, curl_easy_strerror(code));
	else if (status == 401 || status == 403)
		log_warning("cannot push to %s, %s: HTTP %ld; check --credentials and --tenant",
		            url, outcome, status);
	else
		log_warning("cannot push to %s, %s: HTTP %ld%s%s", url, outcome, status,
		            server->answer->len ? ": " : "", quote_answer(server));
}

static void pause_before_retry(Pyroscope *server, int attempt)
{
	curl_off_t asked_seconds = 0;

	curl_easy_getinfo(server->curl, CURLINFO_RETRY_AFTER, &asked_seconds);
	int64_t asked_ns =
		CLAMP(asked_seconds, 0, LONGEST_PAUSE_NS / NS_PER_SECOND) * NS_PER_SECOND;
	int64_t end_ns = monotonic_ns() + MAX(FIRST_PAUSE_NS << attempt, asked_ns);

	while (monotonic_ns() < end_ns && !pyroscope_is_closed(server))
		g_usleep(50 * G_TIME_SPAN_MILLISECOND);
}

void pyroscope_push(Pyroscope *server, const char *name, GHashTable *labels, GBytes *pprof)
{
	g_autofree char *request = push_request_make(name, labels, pprof);

	curl_easy_setopt(server->curl, CURLOPT_POSTFIELDS, request);
	for (int attempt = 0; !pyroscope_is_closed(server); attempt++) {
		long status = 0;

		g_string_truncate(server->answer, 0);
		CURLcode code = curl_easy_perform(server->curl);
		curl_easy_getinfo(server->curl, CURLINFO_RESPONSE_CODE, &status);
		if (status / 100 == 2)
			return;
		bool may_pass = !status || status == 408 || status == 429 || status >= 500;
		bool is_final = !may_pass || attempt + 1 == MAX_ATTEMPTS;

		if (is_final && may_pass)
			server->complaint_ns = 0;
		complain(server, code, status,
		         is_final ? "and a profile is left out" : "and will try again");
		if (is_final)
			break;
		pause_before_retry(server, attempt);
	}
	server->failures++;
}
