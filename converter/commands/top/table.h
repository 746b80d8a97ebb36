/* Rows of a ranking as lines of text. */
#pragma once

#include "converter/commands/top/ranking.h"

enum { USUAL_ROWS = 30 };

typedef struct {
	guint64 limit; /* 0 for none */
	bool by_total;
	int columns; /* of the terminal; with 0 no name is cut */
} TableOptions;

/* In columns of the terminal. What has none is left out. */
typedef struct {
	int amount;
	int needed_amount; /* without the room for them to grow */
	int group;
	int module;
	int function;
	bool is_cut; /* a longer name is cut, and does not push the rest aside */
} TableWidths;

TableWidths table_measure(const Ranking *ranking, const Row *rows, guint count);

/* Fits them to that width, of which the names of functions can claim two fifths. */
void table_narrow(TableWidths *widths, int columns);

/* These two add no line end. */
void table_add_titles(GString *text, TableWidths widths, const char *last_title);
void table_add_row(GString *text, const Ranking *ranking, const Row *row, TableWidths widths);

/* The titles and the costliest functions. Gives the number of all functions. */
guint table_add_functions(GString *text, const Ranking *ranking, const TableOptions *options);

/* Exactly that many columns of a printable text, with an ellipsis if it is longer. */
void table_add_fitted(GString *text, const char *printable, int columns);

/* A new string: the function's name, with its line if it has one. */
char *row_label(const RowKey *key);
