#include "common/unwind/expression.h"

#include <dwarf.h>

enum { MAX_DEPTH = 8, MAX_EXPRESSION_SIZE = 256 };

/* A Formula with room to calculate in. A constant has no base and no scale. */
typedef struct {
	uint64_t offset;
	uint64_t addend;
	uint64_t scale;
	uint8_t base;
	uint8_t index;
	bool load;
} Term;

typedef struct {
	Term terms[MAX_DEPTH];
	unsigned depth;
} TermStack;

static Term constant(uint64_t value)
{
	return (Term){ .base = BASE_NONE, .offset = value };
}

static bool is_constant(const Term *term)
{
	return term->base == BASE_NONE && !term->scale;
}

static bool push(TermStack *stack, Term term)
{
	if (stack->depth == MAX_DEPTH)
		return false;
	stack->terms[stack->depth++] = term;
	return true;
}

static bool add(Term *sum, Term term)
{
	if (is_constant(sum)) {
		Term other = *sum;

		*sum = term;
		term = other;
	}
	if (is_constant(&term)) {
		*(sum->load ? &sum->addend : &sum->offset) += term.offset;
		return true;
	}
	if (sum->load || term.load || sum->scale || term.base != BASE_NONE)
		return false;
	sum->index = term.index;
	sum->scale = term.scale;
	sum->offset += term.offset;
	return true;
}

static bool multiply(Term *product, uint64_t factor)
{
	if (product->load || product->scale || product->base == BASE_CFA)
		return false;
	product->offset *= factor;
	if (product->base != BASE_NONE) {
		product->index = product->base;
		product->scale = factor;
		product->base = BASE_NONE;
	}
	return true;
}

static bool combine(Term *left, Term right, uint8_t operation)
{
	if (operation == DW_OP_plus)
		return add(left, right);
	if (!is_constant(&right))
		return false;
	if (operation == DW_OP_minus)
		return add(left, constant(-right.offset));
	if (operation == DW_OP_mul)
		return multiply(left, right.offset);
	if (!is_constant(left))
		return false;
	switch (operation) {
	case DW_OP_and:
		left->offset &= right.offset;
		return true;
	case DW_OP_ge:
		left->offset = (int64_t)left->offset >= (int64_t)right.offset;
		return true;
	case DW_OP_shl:
		left->offset = right.offset < 64 ? left->offset << right.offset : 0;
		return true;
	default:
		return false;
	}
}

static bool push_register(TermStack *stack, unsigned number, int64_t offset,
                          ExpressionContext *context)
{
	if (number >= context->arch->register_count)
		return false;
	if (number != context->arch->ip)
		return push(stack, (Term){ .base = number, .offset = offset });
	context->used_address = true;
	return push(stack, constant(context->address + offset));
}

static bool read_constant(Cursor *code, uint8_t operation, uint64_t *value)
{
	if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) {
		*value = operation - DW_OP_lit0;
	} else if (operation >= DW_OP_const1u && operation <= DW_OP_const8s) {
		/* They come in pairs, unsigned and signed, of 1, 2, 4 and 8 bytes. */
		unsigned size = 1U << (operation - DW_OP_const1u) / 2, spare_bits = 64 - 8 * size;

		*value = cursor_uint(code, size);
		if ((operation - DW_OP_const1u) % 2)
			*value = (int64_t)(*value << spare_bits) >> spare_bits;
	} else if (operation == DW_OP_constu) {
		*value = cursor_uleb(code);
	} else if (operation == DW_OP_consts) {
		*value = cursor_sleb(code);
	} else {
		return false;
	}
	return true;
}

static bool execute(TermStack *stack, Cursor *code, ExpressionContext *context)
{
	uint8_t operation = cursor_u8(code);
	uint64_t value;

	if (read_constant(code, operation, &value))
		return push(stack, constant(value));
	if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31)
		return push_register(stack, operation - DW_OP_breg0, cursor_sleb(code), context);
	if (stack->depth == 0)
		return false;

	Term *top = &stack->terms[stack->depth - 1];
	switch (operation) {
	case DW_OP_drop:
		stack->depth--;
		return true;
	case DW_OP_plus_uconst:
		return add(top, constant(cursor_uleb(code)));
	case DW_OP_deref:
		if (top->load || top->base == BASE_NONE)
			return false;
		top->load = true;
		return true;
	default:
		return --stack->depth > 0 && combine(top - 1, *top, operation);
	}
}

static bool fits_32_bits(uint64_t value)
{
	return (int64_t)value == (int32_t)value;
}

Formula expression_reduce(Cursor code, ExpressionContext *context)
{
	const Formula none = { .base = BASE_NONE };
	TermStack stack = { 0 };

	if (code.size > MAX_EXPRESSION_SIZE)
		return none;
	if (context->starts_with_cfa)
		push(&stack, (Term){ .base = BASE_CFA });
	while (cursor_remaining(&code))
		if (!execute(&stack, &code, context))
			return none;
	if (code.failed || stack.depth == 0)
		return none;

	const Term *term = &stack.terms[stack.depth - 1];
	if (!fits_32_bits(term->offset) || !fits_32_bits(term->addend) || term->scale > UINT8_MAX)
		return none;
	return (Formula){
		.offset = (int32_t)term->offset,
		.addend = (int32_t)term->addend,
		.base = term->base,
		.index = term->index,
		.scale = term->scale,
		.load = term->load,
	};
}
