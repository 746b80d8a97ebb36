#include "common/net/address.h"

#include <netinet/in.h>
#include <stdint.h>
#include <stdio.h>

#include "common/base/error.h"

bool address_parse(const char *option, const char *text, Address *address, GError **error)
{
	const char *colon = strrchr(text, ':');
	size_t length = colon ? colon - text : 0;
	bool has_brackets = length >= 2 && text[0] == '[' && text[length - 1] == ']';
	const char *host = text + has_brackets;
	guint64 port;

	length -= 2 * has_brackets;
	if (!length || length >= sizeof address->host ||
	    strcspn(host, has_brackets ? "[]/ " : "[]/ :") < length)
		return fail(
			error, ERROR_USAGE,
			"%s: '%s' is not HOST:PORT, such as example.org:7400, 127.0.0.1:7400 or "
			"[::1]:7400",
			option, text);
	if (!g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT16_MAX, &port, NULL))
		return fail(error, ERROR_USAGE, "%s: '%s' is not a port from 1 to 65535", option,
		            colon + 1);
	*address = (Address){ .only_loopback = true };
	g_strlcpy(address->text, text, sizeof address->text);
	memcpy(address->host, host, length);
	snprintf(address->port, sizeof address->port, "%u", (uint16_t)port);
	return true;
}

static bool is_loopback(const struct sockaddr *address)
{
	if (address->sa_family == AF_INET)
		return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >>
		               IN_CLASSA_NSHIFT ==
		       IN_LOOPBACKNET;
	const struct in6_addr *ip = &((const struct sockaddr_in6 *)address)->sin6_addr;
	return IN6_IS_ADDR_LOOPBACK(ip) ||
	       (IN6_IS_ADDR_V4MAPPED(ip) && ip->s6_addr[12] == IN_LOOPBACKNET);
}

AddressList *address_resolve(const Address *address, GError **error)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	g_autoptr(AddressList) list = NULL;
	int status = getaddrinfo(address->host, address->port, &hints, &list);

	if (status) {
		g_set_error(error, STACKTAP_ERROR, ERROR_ABSENT,
		            "cannot look up %s: %s; check the name", address->host,
		            gai_strerror(status));
		return NULL;
	}
	for (const AddressList *entry = list; entry; entry = entry->ai_next) {
		if (!address->only_loopback || is_loopback(entry->ai_addr))
			continue;
		g_set_error(error, STACKTAP_ERROR, ERROR_USAGE,
		            "%s is not a loopback address, so others could read and forge the "
		            "traffic; give --key-file (from 'stacktap keygen'), or --insecure",
		            address->text);
		return NULL;
	}
	return g_steal_pointer(&list);
}

char *address_describe(const struct sockaddr *address, socklen_t size)
{
	char host[NI_MAXHOST] = "?", port[NI_MAXSERV] = "?";

	getnameinfo(address, size, host, sizeof host, port, sizeof port,
	            NI_NUMERICHOST | NI_NUMERICSERV);
	return g_strdup_printf(address->sa_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}
