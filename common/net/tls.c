#include "common/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/random.h>

#include "common/base/error.h"
#include "common/net/secret_file.h"

#define IDENTITY "stacktap"
/* A shared key belongs to one hash function. */
#define CIPHER_SUITES "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256"

enum { KEY_SIZE = 32 };

struct TlsKey {
	uint8_t bytes[KEY_SIZE];
	SSL_CTX *context;
};

char *tls_key_generate(GError **error)
{
	uint8_t bytes[KEY_SIZE];

	if (getentropy(bytes, sizeof bytes) < 0) {
		error_set_from_errno(error, "cannot get random numbers");
		return NULL;
	}
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < sizeof bytes; i++)
		g_string_append_printf(text, "%02x", bytes[i]);
	return g_string_free(g_string_append_c(text, '\n'), FALSE);
}

static unsigned give_key(SSL *tls, const char *identity, unsigned char *out, unsigned room)
{
	const TlsKey *key = SSL_CTX_get_app_data(SSL_get_SSL_CTX(tls));

	if (room < KEY_SIZE || g_strcmp0(identity, IDENTITY) != 0)
		return 0;
	memcpy(out, key->bytes, KEY_SIZE);
	return KEY_SIZE;
}

static unsigned offer_key(SSL *tls, G_GNUC_UNUSED const char *hint, char *identity,
                          unsigned identity_room, unsigned char *out, unsigned room)
{
	g_strlcpy(identity, IDENTITY, identity_room);
	return give_key(tls, identity, out, room);
}

static bool make_context(TlsKey *key, GError **error)
{
	SSL_CTX *context = key->context = SSL_CTX_new(TLS_method());

	if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
	    !SSL_CTX_set_ciphersuites(context, CIPHER_SUITES))
		return fail(error, ERROR_FAILED, "cannot set up TLS 1.3: %s",
		            tls_explain_failure());
	SSL_CTX_set_app_data(context, key);
	SSL_CTX_set_psk_client_callback(context, offer_key);
	SSL_CTX_set_psk_server_callback(context, give_key);
	/* Forward secrecy, whatever the host's openssl.cnf says. */
	SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX);
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	/* Frames have lengths and blocks are acknowledged, so a cut cannot pass for an end. */
	SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF);
	SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
	                                  SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	return true;
}

static bool read_key(TlsKey *key, const char *path, GError **error)
{
	g_autofree char *text = secret_file_read(path, error);
	size_t size = 0;

	if (!text)
		return false;
	bool is_key = OPENSSL_hexstr2buf_ex(key->bytes, KEY_SIZE, &size, text, '\0');
	return (is_key && size == KEY_SIZE) ||
	       fail(error, ERROR_CORRUPT,
	            "%s holds no key, which is %d hexadecimal digits; make one with 'stacktap "
	            "keygen'",
	            path, 2 * KEY_SIZE);
}

bool tls_protect(Address *address, const char *key_file, bool insecure, TlsKey **key,
                 GError **error)
{
	if (key_file && insecure)
		return fail(error, ERROR_USAGE, "give --key-file or --insecure, not both");
	address->only_loopback = !key_file && !insecure;
	if (!key_file)
		return true;
	g_autoptr(TlsKey) loaded = g_new0(TlsKey, 1);
	if (!read_key(loaded, key_file, error) || !make_context(loaded, error))
		return false;
	*key = g_steal_pointer(&loaded);
	return true;
}

void tls_key_free(TlsKey *key)
{
	if (!key)
		return;
	SSL_CTX_free(key->context);
	explicit_bzero(key, sizeof *key);
	g_free(key);
}

SSL *tls_new(const TlsKey *key, int fd, bool is_client)
{
	SSL *tls = SSL_new(key->context);

	if (!tls || !SSL_set_fd(tls, fd))
		g_error("out of memory");
	if (!is_client) {
		SSL_set_accept_state(tls);
		return tls;
	}
	/* Nothing is trusted, so a server that shows a certificate instead of the key fails. */
	SSL_set_verify(tls, SSL_VERIFY_PEER, NULL);
	SSL_set_connect_state(tls);
	return tls;
}

const char *tls_explain_failure(void)
{
	unsigned long code = ERR_peek_error();

	switch (ERR_GET_REASON(code)) {
	case SSL_R_BINDER_DOES_NOT_VERIFY:
	case SSL_R_TLSV1_ALERT_DECRYPT_ERROR:
	case SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER:
		return "it has another key; give both ends the same --key-file";
	case SSL_R_WRONG_VERSION_NUMBER:
	case SSL_R_HTTP_REQUEST:
		return "it does not speak TLS; give both ends the same --key-file";
	case SSL_R_CERTIFICATE_VERIFY_FAILED:
		return "it shows a certificate instead of the key; check the address";
	default:
		return ERR_reason_error_string(code) ?: "TLS failed";
	}
}
