/* The NIFs of cases.erl. */
#include <erl_nif.h>
#include <signal.h>
#include <unistd.h>

__attribute__((noinline)) static void spin_in_c(void)
{
	for (volatile int i = 0; i < 2000000; i++)
		continue;
}

static ERL_NIF_TERM spin(ErlNifEnv *env, int count, const ERL_NIF_TERM arguments[])
{
	(void)count, (void)arguments;
	spin_in_c();
	return enif_make_int(env, 0);
}

static ERL_NIF_TERM nap(ErlNifEnv *env, int count, const ERL_NIF_TERM arguments[])
{
	(void)count, (void)arguments;
	usleep(50000);
	return enif_make_int(env, 0);
}

static ERL_NIF_TERM stop(ErlNifEnv *env, int count, const ERL_NIF_TERM arguments[])
{
	(void)count, (void)arguments;
	return enif_make_int(env, raise(SIGSTOP));
}

static ErlNifFunc functions[] = {
	{ "spin", 0, spin, 0 },
	{ "spin_dirty", 0, spin, ERL_NIF_DIRTY_JOB_CPU_BOUND },
	{ "nap", 0, nap, ERL_NIF_DIRTY_JOB_IO_BOUND },
	{ "stop", 0, stop, 0 },
};

ERL_NIF_INIT(cases, functions, NULL, NULL, NULL, NULL)
