%% Processes that wait. Each case prints a line when it is ready, and answers each line of its input.
-module(handlers).
-behaviour(gen_server).
-export([main/1, init/1, handle_call/3, handle_cast/2, wake/0]).

-define(BACKEND_MS, 50).

main([Case | Arguments]) ->
    start(list_to_atom(Case), [list_to_integer(Argument) || Argument <- Arguments]).

%% Handlers that call a slow server, among idle processes. Some last, and some are started for
%% one request. It answers with the kind, the start and the end of each slow call so far.
start(service, [Idle, Lasting, Fleeting]) ->
    {ok, _} = gen_server:start({local, backend}, ?MODULE, [], []),
    Times = ets:new(times, [public]),
    crowd(Idle div 2),
    [spawn(fun() -> lasting(Times) end) || _ <- lists:seq(1, Lasting)],
    [spawn(fun() -> accept(Times) end) || _ <- lists:seq(1, Fleeting)],
    crowd(Idle div 2),
    serve(fun() ->
        [io:format("~w,~w,~w,", [Kind, From, To]) || {From, Kind, To} <- ets:tab2list(Times)]
    end);
%% One process in each state that it can be found in.
start(states, []) ->
    Named = fun(Name, Fun) -> register(Name, spawn(Fun)) end,
    Named(hibernates, fun() -> erlang:hibernate(?MODULE, wake, []) end),
    Named(deep, fun() -> [descend(20000)] end),
    Named(mutual, fun() -> [ping(5000)] end),
    Named(bottomless, fun() -> [descend(200000)] end),
    Named(suspended, fun() -> [spin()] end),
    {ok, Socket} = gen_tcp:listen(0, [{ip, loopback}]),
    Named(accepts, fun() -> [gen_tcp:accept(Socket)] end),
    timer:sleep(100),
    erlang:suspend_process(whereis(suspended)),
    Named(spins, fun() -> process_flag(priority, low), [spin()] end),
    Named(spins_too, fun() -> process_flag(priority, low), [spin()] end),
    serve(fun() -> ok end);
%% Processes that never rest for long: each has its own way down, is collected there, and ends.
start(restless, []) ->
    [spawn(fun() -> respawn({Way, Turns}) end) || Way <- [left, right], Turns <- [50, 5000]],
    serve(fun() -> ok end);
%% A process that waits in two modules, which take each other's place.
start(reloads, []) ->
    Modules = [module_with(Name) || Name <- [early, later]],
    spawn(fun() -> reload(Modules) end),
    serve(fun() -> ok end);
%% Idle processes that start all at once, when it is first asked.
start(burst, [Count]) ->
    serve(fun() -> crowd(Count) end);
%% Applications that come with Erlang. It prints the stack that each process says it has.
start(applications, []) ->
    erlang:system_flag(backtrace_depth, 64),
    inet_db:set_lookup([file]),
    ok = mnesia:start(),
    {ok, _} = application:ensure_all_started(inets),
    {ok, Server} = inets:start(httpd, [
        {port, 0},
        {bind_address, {127, 0, 0, 1}},
        {server_name, "a"},
        {server_root, "."},
        {document_root, "."}
    ]),
    [{port, Port}] = httpd:info(Server, [port]),
    [{ok, _} = gen_tcp:connect({127, 0, 0, 1}, Port, []) || _ <- lists:seq(1, 5)],
    {atomic, ok} = mnesia:create_table(rows, []),
    Locks = fun() -> mnesia:write({rows, 1, 1}), idle() end,
    spawn(mnesia, transaction, [Locks]),
    %% Since OTP 28, a supervisor hibernates after a second.
    timer:sleep(case erlang:system_info(otp_release) >= "28" of true -> 1200; false -> 0 end),
    report().

%% It reads no input, since the process that does so would then be elsewhere.
report() ->
    Before = stacks(),
    timer:sleep(100),
    Before =:= stacks() orelse report(),
    io:format("ready~n"),
    [describe(Pid, Frames) || {Pid, {_, Frames}} <- Before],
    io:nl(),
    idle().

stacks() -> [{Pid, process_info(Pid, current_stacktrace)} || Pid <- processes(), Pid =/= self()].

serve(Answer) ->
    io:format("ready~n"),
    answer(Answer).

answer(Answer) ->
    io:get_line("") =:= eof andalso halt(),
    Answer(),
    io:nl(),
    answer(Answer).

describe(Pid, Frames) ->
    io:format("~w", [Pid]),
    [
        io:format(";~w:~w/~w ~w", [M, F, A, proplists:get_value(line, Place, 0)])
     || {M, F, A, Place} <- Frames
    ],
    io:format("\t").

crowd(0) ->
    ok;
crowd(Count) ->
    spawn(fun idle/0),
    crowd(Count - 1).

idle() ->
    receive
        stop -> ok
    end.

wake() -> idle().

lasting(Times) ->
    timed(Times, lasting),
    timer:sleep(5),
    lasting(Times).

accept(Times) ->
    {_, Monitor} = spawn_monitor(fun() -> [timed(Times, fleeting)] end),
    receive
        {'DOWN', Monitor, _, _, _} -> timer:sleep(20)
    end,
    accept(Times).

timed(Times, Kind) ->
    From = os:system_time(nanosecond),
    slow_backend_call(),
    ets:insert(Times, {From, Kind, os:system_time(nanosecond)}).

slow_backend_call() ->
    done = gen_server:call(backend, work, infinity),
    ok.

init([]) -> {ok, none}.

handle_call(work, _, State) ->
    timer:sleep(?BACKEND_MS),
    {reply, done, State}.

handle_cast(_, State) -> {noreply, State}.

descend(0) -> idle();
descend(Depth) -> [descend(Depth - 1)].

ping(0) -> idle();
ping(Depth) -> [pong(Depth - 1)].

pong(Depth) -> {ping(Depth)}.

spin() -> spin().

module_with(Name) ->
    Body = {'receive', 1, [], {integer, 1, 1}, [{atom, 1, ok}]},
    Function = {function, 1, Name, 0, [{clause, 1, [], [], [Body]}]},
    Forms = [{attribute, 1, module, changing}, {attribute, 1, export, [{Name, 0}]}, Function],
    {ok, _, Code} = compile:forms(Forms),
    Code.

reload([Early, Later] = Modules) ->
    load(Early),
    run_early(),
    load(Later),
    run_later(),
    reload(Modules).

load(Code) ->
    code:delete(changing),
    code:purge(changing),
    {module, _} = erlang:load_module(changing, Code).

run_early() -> [changing:early()].

run_later() -> [changing:later()].

respawn({Way, Turns}) ->
    Parent = self(),
    {Pid, Monitor} = spawn_monitor(fun() -> [way(Way, Parent, Turns)] end),
    echo(Pid, Monitor),
    respawn({Way, Turns}).

echo(Pid, Monitor) ->
    receive
        knock -> Pid ! come_in, echo(Pid, Monitor);
        {'DOWN', Monitor, _, _, _} -> ok
    end.

way(_, _, 0) -> ok;
way(left, Parent, Count) -> left_outer(Parent), way(right, Parent, Count - 1);
way(right, Parent, Count) -> right_outer(Parent), way(left, Parent, Count - 1).

left_outer(Parent) -> [left_inner(Parent)].

right_outer(Parent) -> {right_inner(Parent)}.

left_inner(Parent) ->
    Parent ! knock,
    receive
        come_in -> garbage_collect()
    end.

right_inner(Parent) ->
    Parent ! knock,
    receive
        come_in -> ok
    end.
