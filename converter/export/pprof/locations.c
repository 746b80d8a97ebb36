#include "converter/export/pprof/locations.h"

#include "converter/wording/names.h"

/* Frames at one address: the innermost, and the chain that it was inlined into. */
typedef struct {
	uint32_t outer;
	FrameId frame;
} Chain;

/* The innermost location of a stack, and the stack without it. */
typedef struct {
	uint32_t location;
	StackId rest;
} Step;

/* pprof has one file for a function, so each file that its lines are in gets an entry. */
typedef struct {
	FunctionId function;
	StringId file;
} FunctionKey;

typedef struct {
	ModuleId module;
	uint32_t load; /* counts from 1; 0 for addresses in no known load segment */
} MappingKey;

struct PprofLocations {
	const Profile *profile;
	PprofStream *stream;
	Names *names;
	Step *steps; /* by StackId; zero until needed */
	Interner chains;
	GArray *chain_locations; /* of uint32_t, by chain; 0 until written */
	Interner function_keys;
	Interner mapping_keys;
	GArray *mappings; /* of Pprof__Mapping */
	uint32_t location_count;
};

static int64_t write_string(PprofLocations *locations, StringId id)
{
	return pprof_stream_string(locations->stream, profile_string(locations->profile, id));
}

static uint32_t load_segment_at(const Module *module, uint64_t address)
{
	for (guint i = 0; i < module->load_segments->len; i++) {
		const LoadSegment *load = &g_array_index(module->load_segments, LoadSegment, i);

		if (address - load->address < load->size)
			return i + 1;
	}
	return 0;
}

/* Addresses stay in the module's own space, as if each load segment lay where it asks to. */
static Pprof__Mapping *mapping_at(PprofLocations *locations, ModuleId id, uint64_t address)
{
	const Module *module = profile_module(locations->profile, id);
	MappingKey key = { id, load_segment_at(module, address) };
	bool added;
	uint32_t number = interner_add(&locations->mapping_keys, &key, &added);

	if (added) {
		Pprof__Mapping mapping = PPROF__MAPPING__INIT;

		mapping.id = number;
		mapping.filename = write_string(locations, module->path);
		mapping.build_id =
			write_string(locations, module->build_id_is_hash ? 0 : module->build_id);
		/* This keeps pprof from symbolizing again, with whatever is at that path now. */
		mapping.has_functions = true;
		if (key.load) {
			LoadSegment load =
				g_array_index(module->load_segments, LoadSegment, key.load - 1);

			mapping.memory_start = load.address;
			mapping.memory_limit = load.address + load.size;
			mapping.file_offset = load.offset;
		}
		g_array_append_val(locations->mappings, mapping);
	}
	Pprof__Mapping *mapping = &g_array_index(locations->mappings, Pprof__Mapping, number - 1);
	mapping->memory_limit = MAX(mapping->memory_limit, address + 1);
	return mapping;
}

static ModuleId module_of(const Profile *profile, FrameId frame)
{
	return profile_function(profile, profile_frame(profile, frame).function).module;
}

/* A frame of the executable that the costliest stacks start in, or 0. */
static FrameId find_main_program(const Profile *profile, MetricId metric)
{
	g_autofree FrameId *programs = g_new0(FrameId, profile->stacks.count + 1);
	g_autofree double *costs = g_new0(double, profile->modules->len);
	FrameId best = 0;

	for (StackId stack = 1; stack <= profile->stacks.count; stack++) {
		StackNode node = profile_stack(profile, stack);

		programs[stack] = programs[node.parent];
		if (!programs[stack] &&
		    profile_module(profile, module_of(profile, node.frame))->is_executable)
			programs[stack] = node.frame;
	}
	for (SampleId sample = 1; sample <= profile->samples.count; sample++) {
		FrameId frame = programs[profile_sample(profile, sample).stack];

		if (!frame)
			continue;
		costs[module_of(profile, frame)] += (double)profile_value(profile, sample, metric);
		if (!best || costs[module_of(profile, frame)] > costs[module_of(profile, best)])
			best = frame;
	}
	return best;
}

PprofLocations *pprof_locations_new(const Profile *profile, MetricId metric, PprofStream *stream)
{
	PprofLocations *locations = g_new(PprofLocations, 1);
	FrameId program = find_main_program(profile, metric);

	*locations = (PprofLocations){
		.profile = profile,
		.stream = stream,
		.names = names_new(profile),
		.steps = g_new0(Step, profile->stacks.count + 1),
		.chain_locations = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
		.mappings = g_array_new(FALSE, FALSE, sizeof(Pprof__Mapping)),
	};
	interner_init(&locations->chains, sizeof(Chain));
	interner_init(&locations->function_keys, sizeof(FunctionKey));
	interner_init(&locations->mapping_keys, sizeof(MappingKey));
	if (program)
		mapping_at(locations, module_of(profile, program),
		           profile_frame(profile, program).address);
	return locations;
}

void pprof_locations_free(PprofLocations *locations)
{
	if (!locations)
		return;
	names_free(locations->names);
	g_free(locations->steps);
	interner_clear(&locations->chains);
	g_array_unref(locations->chain_locations);
	interner_clear(&locations->function_keys);
	interner_clear(&locations->mapping_keys);
	g_array_unref(locations->mappings);
	g_free(locations);
}

static uint64_t write_function(PprofLocations *locations, Frame frame)
{
	Function function = profile_function(locations->profile, frame.function);
	FunctionKey key = { frame.function,
		            names_file_of(locations->names, locations->profile, frame) };
	Pprof__Function message = PPROF__FUNCTION__INIT;
	bool added;

	message.id = interner_add(&locations->function_keys, &key, &added);
	if (!added)
		return message.id;
	message.name = pprof_stream_string(locations->stream,
	                                   locations->names->functions[frame.function].distinct);
	/* Where the two names are equal, pprof cuts out whatever is in () or <>. */
	if (function.system_name != function.name)
		message.system_name = write_string(locations, function.system_name);
	message.filename = write_string(locations, key.file);
	message.start_line =
		key.file == locations->names->files[frame.function] ? function.start_line : 0;
	pprof_stream_append(locations->stream, function, &message);
	return message.id;
}

static uint32_t write_location(PprofLocations *locations, Pprof__Location *location, GArray *lines)
{
	g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, lines->len);

	for (guint i = 0; i < lines->len; i++)
		pointers[i] = &g_array_index(lines, Pprof__Line, i);
	location->id = ++locations->location_count;
	location->n_line = lines->len;
	location->line = pointers;
	pprof_stream_append(locations->stream, location, location);
	return locations->location_count;
}

static uint32_t write_chain(PprofLocations *locations, uint32_t id)
{
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Pprof__Line));
	Pprof__Location location = PPROF__LOCATION__INIT;
	Frame frame = { 0 };

	while (id) {
		const Chain *chain = interner_key(&locations->chains, id);
		Pprof__Line line = PPROF__LINE__INIT;

		frame = profile_frame(locations->profile, chain->frame);
		line.function_id = write_function(locations, frame);
		line.line = frame.line;
		g_array_append_val(lines, line);
		id = chain->outer;
	}

	Function function = profile_function(locations->profile, frame.function);
	if (function.module) {
		Pprof__Mapping *mapping = mapping_at(locations, function.module, frame.address);
		const Module *module = profile_module(locations->profile, function.module);

		mapping->has_filenames |= frame.file || function.file;
		mapping->has_line_numbers |= frame.line > 0;
		mapping->has_inline_frames |=
			lines->len > 1 || module->names == NAMES_FROM_DEBUG_INFO;
		location.mapping_id = mapping->id;
	}
	location.address = frame.address;
	return write_location(locations, &location, lines);
}

/* A filter may have taken away the frame that this one was inlined into. */
static bool is_inlined_into_parent(const Profile *profile, StackNode node)
{
	Frame frame = profile_frame(profile, node.frame);
	FrameId parent = profile_stack(profile, node.parent).frame;

	return (frame.flags & FRAME_INLINED) && parent &&
	       profile_frame(profile, parent).address == frame.address;
}

static Step find_step(PprofLocations *locations, StackId stack)
{
	const Profile *profile = locations->profile;
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(FrameId));
	StackNode node = { .parent = stack };
	uint32_t chain = 0;

	do {
		node = profile_stack(profile, node.parent);
		g_array_append_val(frames, node.frame);
	} while (is_inlined_into_parent(profile, node));
	for (guint i = frames->len; i-- > 0;)
		chain = interner_add(&locations->chains,
		                     &(Chain){ chain, g_array_index(frames, FrameId, i) }, NULL);

	g_array_set_size(locations->chain_locations, locations->chains.count + 1);
	uint32_t *location = &g_array_index(locations->chain_locations, uint32_t, chain);
	if (!*location)
		*location = write_chain(locations, chain);
	return (Step){ *location, node.parent };
}

void pprof_locations_list(PprofLocations *locations, StackId stack, GArray *ids)
{
	g_array_set_size(ids, 0);
	for (; stack; stack = locations->steps[stack].rest) {
		if (!locations->steps[stack].location)
			locations->steps[stack] = find_step(locations, stack);
		g_array_append_vals(ids, &(uint64_t){ locations->steps[stack].location }, 1);
	}
}

uint64_t pprof_locations_add_named(PprofLocations *locations, const char *name)
{
	g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Pprof__Line));
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Line line = PPROF__LINE__INIT;
	/* Past the profile's own ids, so it is new. */
	FunctionKey key = { locations->profile->functions.count + 1 + locations->location_count,
		            0 };

	function.id = line.function_id = interner_add(&locations->function_keys, &key, NULL);
	function.name = pprof_stream_string(locations->stream, name);
	pprof_stream_append(locations->stream, function, &function);
	g_array_append_val(lines, line);
	return write_location(locations, &location, lines);
}

void pprof_locations_finish(PprofLocations *locations)
{
	for (guint i = 0; i < locations->mappings->len; i++)
		pprof_stream_append(locations->stream, mapping,
		                    &g_array_index(locations->mappings, Pprof__Mapping, i));
}
