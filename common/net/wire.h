/* The numbers of the wire protocol (docs/wire-protocol.md). Released values keep their meaning. */
#pragma once

#include "common/base/clock.h"
#include "common/net/wire.pb-c.h"
#include "common/trace/block.h"

enum {
	WIRE_VERSION = 1,
	WIRE_FRAME_HEADER_SIZE = 8,
	WIRE_MAX_HELLO_SIZE = 4 << 10,
	WIRE_MAX_BODY_SIZE = BLOCK_HEADER_SIZE + TRACE_MAX_STORED_SIZE,
	WIRE_SILENCE_SECONDS = 8, /* after which a link is dead */
};

#define WIRE_PING_INTERVAL_NS (2 * NS_PER_SECOND)

typedef enum {
	WIRE_HELLO = 0x776b7473, /* "stkw", which also serves as the magic number */
	WIRE_PING = 1,
	WIRE_GOODBYE = 2,
	WIRE_RESUME = 3,
	WIRE_BLOCK = 4,
	WIRE_ACK = 5,
	WIRE_END_SEGMENT = 6,
} WireKind;

typedef enum { WIRE_SENDER = 1, WIRE_RECEIVER = 2 } WireRole;
