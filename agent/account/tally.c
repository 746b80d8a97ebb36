#include "agent/account/tally.h"

#include "common/base/log.h"

void tally_add_sample(Tally *tally, const SampleToWrite *sample)
{
	trace_writer_add_sample(tally->writer, sample);
	tally->summary.samples++;
	tally->summary.user_stacks += sample->end != STACK_NO_USER_PART;
	tally->summary.whole += sample->end == STACK_WHOLE;
	if (sample->end == STACK_OVER_BUDGET && !tally->summary.over_budget++)
		tally_warn_of_budget(tally);
}

void tally_warn_of_budget(Tally *tally)
{
	tally_advise(tally, "the agent's budget was spent, so some stacks are cut short; raise "
	                    "--budget if the host can spare the CPU time");
}

void tally_add_loss(Tally *tally, const TraceLoss *loss)
{
	tally->summary.lost += loss->samples;
	if (loss->samples)
		trace_writer_add_loss(tally->writer, loss);
}

void tally_advise(void *tally, const char *text)
{
	if (trace_writer_add_note(((Tally *)tally)->writer, text))
		log_warning("%s", text);
}
