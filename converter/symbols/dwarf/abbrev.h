/* A unit's abbreviations: the shapes that its entries can have. */
#pragma once

#include <glib.h>

#include "converter/symbols/dwarf/form.h"

/* The attributes that are kept when an entry is read. */
typedef enum {
	AT_IGNORED,
	AT_NAME,
	AT_LINKAGE_NAME,
	AT_LOW_PC,
	AT_HIGH_PC,
	AT_RANGES,
	AT_ABSTRACT_ORIGIN,
	AT_SPECIFICATION,
	AT_SIBLING,
	AT_DECL_FILE,
	AT_DECL_LINE,
	AT_CALL_FILE,
	AT_CALL_LINE,
	AT_TYPE,
	AT_EXTERNAL,
	AT_ARTIFICIAL,
	AT_LANGUAGE,
	AT_COMP_DIR,
	AT_STMT_LIST,
	AT_STR_OFFSETS_BASE,
	AT_ADDR_BASE,
	AT_RNGLISTS_BASE,
	AT_GNU_RANGES_BASE,
	AT_DWO_NAME,
	AT_DWO_ID,
	ATTRIBUTE_COUNT,
} Attribute;

typedef struct {
	int64_t constant; /* for DW_FORM_implicit_const */
	uint16_t form;
	int8_t size;       /* as form_size() gives it */
	uint8_t attribute; /* an Attribute */
} Field;

typedef struct {
	uint64_t code;
	uint32_t first_field;
	uint16_t field_count;
	uint16_t tag;
	uint32_t attributes; /* a bit for each Attribute that it has */
	int16_t size;        /* of all fields together, or FORM_SIZE_VARIES */
	bool has_children;
} Abbrev;

typedef struct {
	GArray *abbrevs; /* of Abbrev, by code */
	GArray *fields;  /* of Field */
} AbbrevTable;

/* Reads up to the table's end, or up to the code `last` if that is not 0. False if damaged. */
bool abbrev_table_init(AbbrevTable *table, Cursor cursor, Encoding encoding, uint64_t last);
void abbrev_table_clear(AbbrevTable *table);

const Abbrev *abbrev_table_find(const AbbrevTable *table, uint64_t code);
