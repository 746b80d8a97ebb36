#include "agent/runtime/go/program.h"

#include "common/base/clock.h"

G_STATIC_ASSERT(sizeof(struct go_layout) <= sizeof(struct runtime_layout));

/* The first release with that change. */
enum { LABEL_SLICE_MINOR = 24 };
enum { OLD_SAVED_FP = 104, SAVED_FP = 96, MARK_PROLOGUE_SIZE = 8 };

static struct go_code in_text(const GoBuild *build, GoCode code)
{
	return (struct go_code){ code.start - build->text, code.size };
}

struct go_layout go_program_layout(const GoProgram *program)
{
	const GoBuild *build = program->build;
	const GoOffsets *offsets = &build->offsets;
	unsigned minor = build->minor_version;

	return (struct go_layout){
		.goroutine = offsets->goroutine,
		.goroutine_slot =
			offsets->goroutine_slot ? offsets->goroutine_slot + program->bias : 0,
		.goroutine_register = build->goroutine_register,
		.goroutine_thread = offsets->goroutine_thread,
		.goroutine_labels = offsets->goroutine_labels,
		.goroutine_saved_fp = minor < GO_SHORTER_STATE_MINOR ? OLD_SAVED_FP : SAVED_FP,
		.thread_goroutine = offsets->thread_goroutine,
		.text = build->text + program->bias,
		.goexit = in_text(build, build->code[GO_EXIT]),
		.schedule = in_text(build, build->code[GO_SCHEDULE]),
		.callback = in_text(build, build->code[GO_CALLBACK]),
		.growth = in_text(build, build->away[GO_MORE_STACK]),
		.system_call = in_text(build, build->away[GO_SYSTEM_STACK]),
		.c_call = in_text(build, build->away[GO_CALL_C]),
		.mark = build->code[GO_SWITCH_MARK].start - build->text +
		        (minor >= build->arch->framed_switch_minor ? MARK_PROLOGUE_SIZE : 0),
		.callback_size = build->arch->callback_size,
		.has_label_map = minor < LABEL_SLICE_MINOR,
	};
}

void go_wake_module(ModuleTable *modules, const Process *process, const Mapping *mapping)
{
	MappedFile file = { .range = &(MappedRange){ .start = mapping->start, .end = mapping->end },
		            .tid = process->pid,
		            .parent_pid = process->parent_pid };

	module_table_wake(modules, mapping->module, &file, monotonic_ns());
}
