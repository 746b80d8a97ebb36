%% Traces known calls as eep does, and so makes tests/data/calls.trace.gz:
%%   erlc calls.erl && erl -noshell -s calls main -s init stop && gzip -n calls.trace
-module(calls).
-export([main/0, worker/1]).

main() ->
    dbg:tracer(port, dbg:trace_port(file, "calls.trace")),
    dbg:tpl(?MODULE, []),
    [run(N) || N <- [10, 5]],
    dbg:flush_trace_port(),
    dbg:stop().

run(N) ->
    {Pid, Monitor} = spawn_monitor(fun() -> receive go -> ?MODULE:worker(N) end end),
    dbg:p(Pid, [call, timestamp, return_to, arity, running]),
    Pid ! go,
    receive {'DOWN', Monitor, _, _, _} -> ok end.

worker(N) -> {fib(N), even(10 * N), nap()}.

fib(N) when N < 2 -> N;
fib(N) -> fib(N - 1) + fib(N - 2).

even(0) -> true;
even(N) -> odd(N - 1).

odd(0) -> false;
odd(N) -> even(N - 1).

nap() -> receive after 50 -> ok end.
