#include "tests/replay/scene.h"

#include <stdio.h>
#include <unistd.h>

enum { WORD = 8, PLACE_IN_FUNCTION = 8, USER_CODE_SEGMENT = 0x33, RUBBISH = 0x5a };
#define STACK_BOTTOM (SCENE_STACK_TOP - SCENE_STACK_SIZE)

SCENE_CODE(scene_entry, ".cfi_undefined 16\n.skip 16\n");

static bool read_page(void *context, uint64_t address, void *to, size_t size)
{
	const Scene *scene = context;

	if (address - STACK_BOTTOM >= SCENE_STACK_SIZE ||
	    address / SNAPSHOT_PAGE_SIZE == scene->hole / SNAPSHOT_PAGE_SIZE)
		return false;
	memcpy(to, scene->stack + (address - STACK_BOTTOM), size);
	return true;
}

Scene *scene_new(void)
{
	Scene *scene = g_new0(Scene, 1);

	replay_init(&scene->replay, getpid());
	scene->frames = g_array_new(FALSE, FALSE, sizeof(UserFrame));
	scene->snapshot = (Snapshot){ .is_main_thread = true,
		                      .main_stack_top = SCENE_STACK_TOP - WORD,
		                      .read_page = read_page,
		                      .context = scene };
	scene_restart(scene, 0);
	return scene;
}

void scene_free(Scene *scene)
{
	if (!scene)
		return;
	replay_clear(&scene->replay);
	g_array_unref(scene->frames);
	g_free(scene);
}

static void arrive(Scene *scene, const char *code)
{
	struct user_regs_struct *registers = &scene->snapshot.registers;

	registers->rip = (uintptr_t)code + PLACE_IN_FUNCTION;
	g_array_append_vals(scene->frames, &(UserFrame){ registers->rip, false, registers->rsp },
	                    1);
}

void scene_restart(Scene *scene, uint64_t depth)
{
	memset(scene->stack, RUBBISH, sizeof scene->stack);
	g_array_set_size(scene->frames, 0);
	scene->snapshot.registers = (struct user_regs_struct){
		.rsp = SCENE_STACK_TOP - 2 * WORD - depth, .cs = USER_CODE_SEGMENT, .orig_rax = -1
	};
	arrive(scene, scene_entry_code);
}

void scene_store(Scene *scene, uint64_t address, uint64_t word)
{
	g_assert(address - STACK_BOTTOM <= SCENE_STACK_SIZE - WORD);
	memcpy(scene->stack + (address - STACK_BOTTOM), &word, WORD);
}

static void save(Scene *scene, uint64_t cfa, unsigned depth, unsigned long long *value)
{
	if (!depth)
		return;
	scene_store(scene, cfa - depth, *value);
	*value = RUBBISH;
}

void scene_call(Scene *scene, const SceneFunction *function, uint64_t more)
{
	struct user_regs_struct *registers = &scene->snapshot.registers;
	unsigned long long *base = function->base == SCENE_FP      ? &registers->rbp
	                           : function->base == SCENE_SPARE ? &registers->rbx
	                           : function->base == SCENE_OTHER ? &registers->r12
	                                                           : &registers->rsp;
	uint64_t cfa = registers->rsp;

	scene_store(scene, cfa - WORD, registers->rip);
	save(scene, cfa, function->fp_depth, &registers->rbp);
	save(scene, cfa, function->spare_depth, &registers->rbx);
	save(scene, cfa, function->other_depth, &registers->r12);
	registers->rsp = cfa - function->size - more;
	*base = cfa - function->size;
	arrive(scene, function->code);
}

RawSample scene_sample(Scene *scene, KernelRun run)
{
	run.pid = scene->replay.process.pid;
	run.image = scene->replay.process.image;
	return kernel_side_walk(scene->replay.kernel, &scene->snapshot, &run);
}

const Mapping *scene_mapping(const Scene *scene, const void *code)
{
	return address_space_find(&scene->replay.process.space, (uintptr_t)code);
}

bool scene_gives(Scene *scene, Way way, size_t count, StackEnd end)
{
	const UserStack *stack = &scene->walked.stack;
	UserStack truth;

	truth.count = 0;
	for (guint i = scene->frames->len; i-- > 0;) {
		UserFrame frame = g_array_index(scene->frames, UserFrame, i);

		user_stack_add(&truth, frame.address, !truth.count, frame.sp);
	}
	replay_walk(&scene->replay, &scene->snapshot, way, &scene->walked);
	size_t right = stacks_common_count(stack, &truth);

	if (stack->count == count && right == count && stack->end == end)
		return true;
	fprintf(stderr, "%s gave %zu frames, %zu of them right, and end %d; not %zu and %d\n",
	        way_name(way), stack->count, right, stack->end, count, end);
	return false;
}

bool scene_is_walked_whole(Scene *scene)
{
	for (Way way = 0; way < WAY_COUNT; way++)
		if (!scene_gives(scene, way, scene->frames->len, STACK_WHOLE) ||
		    (way > WAY_AGENT && scene->walked.kernel_end != WALK_AT_ENTRY))
			return false;
	return true;
}
