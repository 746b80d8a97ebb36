#include "common/net/channel.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include "common/base/error.h"
#include "common/base/fd.h"

void channel_init(Channel *channel, int fd, const TlsKey *key, bool is_client)
{
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	*channel = (Channel){ .fd = fd,
		              .tls = key ? tls_new(key, fd, is_client) : NULL,
		              .unsent = g_byte_array_new() };
}

void channel_clear(Channel *channel)
{
	g_clear_pointer(&channel->tls, SSL_free);
	g_clear_pointer(&channel->unsent, g_byte_array_unref);
	fd_clear(&channel->fd);
}

static ssize_t report_end(int number, GError **error)
{
	if (!number || number == ECONNRESET || number == EPIPE)
		g_set_error(error, STACKTAP_ERROR, ERROR_ABSENT, "it closed the connection");
	else
		g_set_error(error, STACKTAP_ERROR, ERROR_FAILED, "%s", g_strerror(number));
	return -1;
}

static ssize_t socket_outcome(ssize_t count, GError **error)
{
	if (count > 0)
		return count;
	return count < 0 && errno == EAGAIN ? 0 : report_end(count ? errno : 0, error);
}

static ssize_t tls_outcome(Channel *channel, int count, GError **error)
{
	int number = errno;

	switch (SSL_get_error(channel->tls, count)) {
	case SSL_ERROR_NONE:
		return count;
	case SSL_ERROR_WANT_WRITE:
		channel->is_blocked = true;
		return 0;
	case SSL_ERROR_WANT_READ:
		return 0;
	case SSL_ERROR_SSL:
		g_set_error(error, STACKTAP_ERROR, ERROR_FAILED, "%s", tls_explain_failure());
		return -1;
	case SSL_ERROR_SYSCALL:
		return report_end(number, error);
	default:
		return report_end(0, error);
	}
}

ssize_t channel_read(Channel *channel, uint8_t buffer[CHANNEL_READ_SIZE], GError **error)
{
	if (!channel->tls)
		return socket_outcome(recv(channel->fd, buffer, CHANNEL_READ_SIZE, 0), error);
	ERR_clear_error();
	return tls_outcome(channel, SSL_read(channel->tls, buffer, CHANNEL_READ_SIZE), error);
}

static ssize_t write_some(Channel *channel, const uint8_t *bytes, size_t size, GError **error)
{
	if (channel->tls) {
		ERR_clear_error();
		return tls_outcome(channel, SSL_write(channel->tls, bytes, (int)size), error);
	}
	ssize_t count = socket_outcome(send(channel->fd, bytes, size, MSG_NOSIGNAL), error);
	channel->is_blocked = count == 0;
	return count;
}

bool channel_flush(Channel *channel, GError **error)
{
	GByteArray *unsent = channel->unsent;
	ssize_t count = 1;
	size_t done = 0;

	channel->is_blocked = false;
	while (done < unsent->len && count > 0) {
		count = write_some(channel, unsent->data + done, unsent->len - done, error);
		done += MAX(count, 0);
	}
	if (done)
		g_byte_array_remove_range(unsent, 0, done);
	return count >= 0;
}
