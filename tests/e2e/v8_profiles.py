"""Makes V8's profiles, whole and as the events of a Chrome trace."""

START_US = 5_000_000
IDLE, GC = ("(idle)",), ("(garbage collector)",)


def call_frame(function):
    """`function` is a name, or (name, URL, line, column) as V8 writes them."""
    name, url, line, column = (function, "", -1, -1) if isinstance(function, str) else function
    return {"functionName": name, "url": url, "lineNumber": line, "columnNumber": column}


def cpuprofile(stacks, deltas=None):
    """A sample for each stack, a millisecond apart unless `deltas` says otherwise."""
    nodes = {}
    for stack in [(), *stacks]:
        for path in (stack[:depth] for depth in range(len(stack) + 1)):
            if path not in nodes:
                frame = call_frame(path[-1] if path else "(root)")
                nodes[path] = {"id": len(nodes) + 1, "callFrame": frame, "hitCount": 0}
                if path:
                    nodes[path[:-1]].setdefault("children", []).append(len(nodes))
    for stack in stacks:
        nodes[stack]["hitCount"] += 1
    deltas = deltas or [0] + [1000] * (len(stacks) - 1)
    return {
        "nodes": list(nodes.values()),
        "startTime": START_US,
        "endTime": START_US + sum(deltas) + 1000,
        "samples": [nodes[stack]["id"] for stack in stacks],
        "timeDeltas": deltas,
    }


def chunked(profile, pid=1, tid=2, id="0x1", start=START_US):
    """A chunk for each sample, from another thread. The first has the nodes."""
    parents = {child: n["id"] for n in profile["nodes"] for child in n.get("children", [])}
    nodes = [
        {"id": n["id"], "callFrame": n["callFrame"], "parent": parents.get(n["id"])}
        for n in profile["nodes"]
    ]
    shared = {"id": id, "ph": "P", "pid": pid}
    events = [{"args": {"data": {"startTime": 7}}, "name": "Profile", "tid": tid, "ts": start}]
    for index, (sample, delta) in enumerate(zip(profile["samples"], profile["timeDeltas"])):
        data = {"cpuProfile": {"nodes": [] if index else nodes, "samples": [sample]}}
        args = {"data": data | {"timeDeltas": [delta], "lines": [index + 1]}}
        events.append({"args": args, "name": "ProfileChunk", "tid": 99, "ts": start + index})
    return [event | shared for event in events]


def nested(profile):
    """The form with `head`, in which lines count from 1."""
    nodes = {node["id"]: node for node in profile["nodes"]}

    def nest(id):
        frame = nodes[id]["callFrame"]
        children = [nest(child) for child in nodes[id].get("children", [])]
        return frame | {"lineNumber": frame["lineNumber"] + 1, "children": children, "id": id}

    deltas = profile["timeDeltas"]
    times = [START_US + sum(deltas[: count + 1]) for count in range(len(deltas))]
    seconds = {key: profile[key] / 1e6 for key in ("startTime", "endTime")}
    return {"head": nest(1), **seconds, "samples": profile["samples"], "timestamps": times}
