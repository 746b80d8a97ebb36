/* What is yet unexplained while causes are sought, and which functions are suspects in it. */
#pragma once

#include "converter/diff/noise.h"

typedef struct {
	Change parts[PART_COUNT];
	bool is_cause;
	bool is_everything; /* a cause that holds the whole profile, all of which moved alike */
	bool has_moved;     /* it came or went, but the work below it stayed */
	double rise;        /* of a cause: the change that no other one explains */
	double suspicion;   /* of its total: how much it would explain alone */
} Finding;

typedef struct {
	uint32_t row; /* 0 for none */
	Part part;
	double suspicion;
} Suspect;

typedef struct {
	const Study *study;
	Noise *noise;
	Finding *findings;  /* by row */
	Pair *own;          /* by node: what is yet unexplained */
	RowCost *costs;     /* by row: likewise */
	bool is_uniform;    /* likewise */
	double explained;   /* the sizes of the causes so far */
	double evened;      /* what BEFORE's part of `own` has been multiplied by */
	double least_ratio; /* between the sides of a suspect */
} Inquiry;

/* Call it whenever `own` has changed. */
void inquiry_add_up(Inquiry *inquiry);

/* Gives the findings their noise anew. Each cause that is set aside makes the drift clearer. */
void inquiry_weigh(Inquiry *inquiry);

/* No suspect unless it changed beyond noise, both in all and in what is yet unexplained. */
Suspect inquiry_examine(const Inquiry *inquiry, uint32_t row, Part part);

/* What is yet unexplained, less that part of the row, under the study's own scale. */
Pair inquiry_rest(const Inquiry *inquiry, uint32_t row, Part part);

/* A new array, by node: the suspect's part of what is yet unexplained. */
Pair *inquiry_select(const Inquiry *inquiry, Suspect suspect);
