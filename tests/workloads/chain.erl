%% Spends its time in outer/1 -> middle/1 -> inner/2 -> a built-in function, in a process of its own.
%% usage: erl -noshell -run chain main
-module(chain).
-export([main/0, outer/1, middle/1, inner/2]).

main() ->
    spawn_opt(fun() -> repeat(0) end, [{min_heap_size, 10000}]),
    io:format("ready~n"),
    io:get_line(""),
    halt().

repeat(Sum) -> repeat(?MODULE:outer(Sum) band 255).

%% A tail call would leave no frame.
outer(Sum) -> ?MODULE:middle(Sum) + 1.
middle(Sum) -> ?MODULE:inner(100000, Sum) + 1.

inner(0, Sum) -> Sum;
inner(Count, Sum) when Count band 15 =:= 0 -> inner(Count - 1, erlang:phash2({Count, Sum}));
inner(Count, Sum) -> inner(Count - 1, (Sum * 31 + Count) band 65535).
