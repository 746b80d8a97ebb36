"""The labels that a runtime gives its samples make series, but only so many."""

import stk
from pushing import deliver, totals
from pushing import pushing_fixture, server_fixture  # noqa: F401
from wire import stop


def labelled(process="app", **labels):
    return stk.Sample(("f",), thread=stk.Thread(7, 7, process, labels=tuple(labels.items())))


def push(pushing, *runs):
    """Gives what the collector says."""
    with pushing() as collector:
        for run_id, samples in enumerate(runs, 1):
            deliver(collector, samples, run_id=run_id, labels_threads=True)
        return stop(collector)


def test_a_few_values_are_a_series_each(server, pushing):
    samples = [labelled(route="cart"), labelled(), labelled(route="pay", service_name="liar")]

    assert "warning" not in push(pushing, samples)
    found = totals(server.compacted(), "service_name", "route")
    assert found == {("app", "cart"): 1, ("app", "pay"): 1, ("app", None): 1}


def test_a_value_for_each_request_leaves_the_other_labels_whole(server, pushing):
    runs = [[labelled(id=f"{run}-{n}", route=str(n % 2)) for n in range(500)] for run in (1, 2)]
    said = push(pushing, *runs, [labelled("db", id="own")])
    ids = totals(server.compacted(), "service_name", "id")

    assert said.count("gets the rest as [other]") == 1
    assert len(ids) == 32 + 1 + 1 and (ids["app", "[other]"], ids["db", "own"]) == (1000 - 32, 1)
    assert totals(server.compacted(), "route") == {("0",): 500, ("1",): 500, (None,): 1}


def test_combinations_and_keys_are_limited_too(server, pushing):
    grid = [labelled(row=str(row), column=str(n)) for row in range(20) for n in range(20)]
    push(pushing, grid, [labelled("keys", **{f"key{n}": "v"}) for n in range(200)])
    series = {(push.labels["process"], str(push.labels)) for push in server.compacted()}

    assert [process for process, _ in series].count("app") == 100 + 1
    assert [process for process, _ in series].count("keys") == 16 + 1
    assert totals(server.compacted(), "process") == {("app",): 400, ("keys",): 200}
    assert totals(server.compacted(), "row", "column")["[other]", "[other]"] == 300
