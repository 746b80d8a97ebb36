"""A stand-in for Pyroscope with its default limits, after its distributor and its compactor.

- Each profile of a request is judged and stored by itself. The answer gives only the first error,
  and does not say whose it is.
- A request that stored something is answered at the next flush, and takes 256 profiles a flush.
- The rate limit counts inflated bytes and labels, and is applied before all other checks.
- Compaction keeps one profile for each series and millisecond.

Where Pyroscope would cut a stack or a name in silence, this refuses it.
"""

import base64
import contextlib
import gzip
import http.server
import json
import re
import threading
import time
import uuid
from typing import NamedTuple

import stk
from http_servers import serving

RATE, BURST = 4 << 20, 2 << 20
FLUSH_SECONDS, PROFILES_AT_ONCE = 0.5, 256
MAX_SERIES, MAX_LABELS, MAX_SAMPLES, MAX_DEPTH, MAX_TEXT = 5000, 30, 16000, 1000, 65535
CODES = {400: "invalid_argument", 429: "resource_exhausted", 503: "unavailable"}

Profile = stk.message_classes(
    {
        "Type": "int64 type, int64 unit",
        "Sample": "uint64* locations, int64* values, bytes* labels",
        "Profile": "Type types, Sample samples, bytes* mappings, bytes* locations, "
        "bytes* functions, bytes* strings, int64 drop, int64 keep, int64 time, int64 duration",
    }
)["Profile"]


class Refusal(Exception):
    """Its arguments are the HTTP status and the message."""


class Push(NamedTuple):
    labels: dict
    pprof: bytes
    types: list
    total: int  # of the first type
    start_ns: int
    end_ns: int
    cost: int  # to the rate limit


def require(holds, message):
    if not holds:
        raise Refusal(400, message)


def check_labels(pairs):
    labels = dict(pairs)
    require(len(labels) == len(pairs) <= MAX_LABELS, "duplicate or too many labels")
    require(labels.get("__name__") and labels.get("service_name"), "a label is missing")
    for name, value in pairs:
        require(re.fullmatch("[a-zA-Z_][a-zA-Z0-9_]{0,1023}", name), f"invalid label {name}")
        require(0 < len(value.encode()) <= 2048, f"invalid value of {name}")
    return labels


def check_profile(profile):
    """Gives the names of its types."""
    require(-3600 < profile.time / stk.SECOND - time.time() < 600, "outside of ingestion window")
    require(len(profile.samples) <= MAX_SAMPLES, "too many samples")
    require(max(map(len, profile.strings)) <= MAX_TEXT, "a name would be cut")
    strings = [text.decode() for text in profile.strings]
    types = [strings[kind.type] for kind in profile.types]
    require("-" not in "".join(types), "sample type contains -")
    for sample in profile.samples:
        require(len(sample.locations) <= MAX_DEPTH, "a stack would be cut")
        require(len(sample.values) == len(types) and len(sample.labels) <= 100, "a bad sample")
    return types


class Pyroscope:
    def __init__(self, flush_seconds=FLUSH_SECONDS, rate=RATE):
        self.flush_seconds, self.rate = flush_seconds, rate
        self.requests = []  # the headers and the body of each
        self.pushes = []  # what is stored, before compaction
        self.statuses = iter(())  # given to the next requests, which are not read
        self.judge = lambda labels: 200  # or a status with which to refuse a profile
        self.answers_to_lose = 0
        self.open = threading.Event()  # requests wait for it
        self.open.set()
        self.rate_limited = 0
        self.url = ""
        self.faults = []  # of a request that cannot be read, or of this stand-in
        self._lock, self._series = threading.Lock(), set()
        self._tokens, self._tokens_time = BURST, time.monotonic()

    def compacted(self):
        kept = {}
        for push in self.pushes[:]:
            kept.setdefault((frozenset(push.labels.items()), push.start_ns // 10**6), push)
        return list(kept.values())

    def total(self):
        return sum(push.total for push in self.compacted())

    def _charge(self, cost):
        with self._lock:
            now = time.monotonic()
            self._tokens = min(self._tokens + (now - self._tokens_time) * self.rate, BURST)
            self._tokens_time = now
            if cost > self._tokens:
                self.rate_limited += 1
                raise Refusal(429, f"push rate limit exceeded while adding {cost} B")
            self._tokens -= cost

    def _store(self, pairs, sample):
        uuid.UUID(sample["ID"])
        pprof = base64.b64decode(sample["rawProfile"], validate=True)
        profile = Profile.FromString(gzip.decompress(pprof))
        cost = profile.ByteSize() + sum(len((name + value).encode()) for name, value in pairs)
        self._charge(cost)
        labels, types = check_labels(pairs), check_profile(profile)
        is_cumulative = labels["__name__"] == "memory" and labels.get("__delta__") != "false"
        require(not is_cumulative, "alloc_* would have the profile before taken off")
        if (status := self.judge(labels)) != 200:
            raise Refusal(status, "this series is not wanted")
        total = sum(max(sample.values[0], 0) for sample in profile.samples)
        with self._lock:
            series = {(frozenset(pairs), kind) for kind in types}
            if len(self._series) + len(series - self._series) > MAX_SERIES:
                raise Refusal(429, "Maximum active series limit exceeded")
            self._series |= series
            end_ns = profile.time + profile.duration
            self.pushes.append(Push(labels, pprof, types, total, profile.time, end_ns, cost))

    def push(self, request):
        refusals, stored = [], 0
        for series in request["series"]:
            pairs = [(label["name"], label["value"]) for label in series["labels"]]
            for sample in series["samples"]:
                try:
                    self._store(pairs, sample)
                    stored += 1
                except Refusal as refusal:
                    refusals.append(refusal)
        for _ in range(0, stored, PROFILES_AT_ONCE):
            time.sleep(self.flush_seconds - time.monotonic() % self.flush_seconds)
        if refusals:
            raise refusals[0]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        server, body = self.server.pyroscope, self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((self.headers, body))
        server.open.wait()
        status, answer = 200, {}
        try:
            if (forced := next(server.statuses, 200)) != 200:
                raise Refusal(forced, str(self.headers["Authorization"]))
            require(self.path == "/base/push.v1.PusherService/Push", "no such path")
            require(self.headers["Content-Type"] == "application/json", "not JSON")
            server.push(json.loads(body))
        except Exception as error:
            status, message = error.args if isinstance(error, Refusal) else (400, repr(error))
            if not isinstance(error, Refusal):
                server.faults.append(error)
            answer = {"code": CODES.get(status, "unknown"), "message": message}
        if server.answers_to_lose:
            server.answers_to_lose -= 1
            self.close_connection = True
            return
        self.send_response(status)
        self.send_header("Content-Length", len(json.dumps(answer)))
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@contextlib.contextmanager
def standing_in(certificate=None, **options):
    pyroscope = Pyroscope(**options)
    with serving(Handler, certificate) as server:
        server.pyroscope, pyroscope.url = pyroscope, f"{server.url}/base/"
        try:
            yield pyroscope
        finally:
            pyroscope.open.set()
    assert pyroscope.faults == []
