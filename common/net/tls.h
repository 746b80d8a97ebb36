/* TLS 1.3 in which both ends prove that they have one shared key. There are no certificates. */
#pragma once

#include <glib.h>
#include <openssl/types.h>
#include <stdbool.h>

#include "common/net/address.h"

typedef struct TlsKey TlsKey;

/* The contents of a new key file. */
char *tls_key_generate(GError **error);

/*
 * Applies --key-file and --insecure to an address. `key` stays NULL without a file, and only then
 * is OpenSSL left untouched.
 */
bool tls_protect(Address *address, const char *key_file, bool insecure, TlsKey **key,
                 GError **error);
void tls_key_free(TlsKey *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TlsKey, tls_key_free)

/* The side that dialled is the client. The key must outlive the result. */
SSL *tls_new(const TlsKey *key, int fd, bool is_client);

/* Why a call failed with SSL_ERROR_SSL, and what to do about it. */
const char *tls_explain_failure(void);
