/* HOST:PORT as users type it, and the rule that keeps unprotected traffic on this machine. */
#pragma once

#include <glib.h>
#include <netdb.h>
#include <stdbool.h>

typedef struct {
	char text[272]; /* as it was typed */
	char host[256];
	char port[6];
	bool only_loopback;
} Address;

/* Reads "name:port", "1.2.3.4:port" or "[::1]:port". `option` names it in an error. */
bool address_parse(const char *option, const char *text, Address *address, GError **error);

typedef struct addrinfo AddressList;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressList, freeaddrinfo)

/* May wait for a name server. A result that breaks `only_loopback` is a usage error. */
AddressList *address_resolve(const Address *address, GError **error);

/* "1.2.3.4:80" or "[::1]:80", to be freed. */
char *address_describe(const struct sockaddr *address, socklen_t size);
