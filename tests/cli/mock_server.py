"""An OpenAI-style server whose delays and faults are known. Run it, or use serve() in a test."""

import argparse
import contextlib
import http.server
import itertools
import json
import os
import signal
import socket
import sys
import threading
import time

FAULTS = "status reset cut short garbage error huge endless stall empty plain redirect die".split()


def parse(words):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--port", type=int, default=0)
    add("--ttft", type=float, default=0.02, help="seconds to the first token")
    add("--tpot", type=float, default=0.002, help="seconds for each further one")
    add("--slots", type=int, default=1000, help="requests served at once; the others queue")
    add("--loading", type=float, default=0, help="seconds of HTTP 503 at the start")
    add("--cold", type=float, default=0, help="further seconds for the first request")
    add("--crlf", action="store_true")
    add("--split", action="store_true", help="send each event in three pieces")
    add("--merge", type=int, default=1, help="tokens in each chunk after the first")
    add("--bundle", type=int, default=1, help="events in each write after the first")
    add("--empty", action="store_true", help="send empty chunks and comments, also at once")
    add("--field", default="content", help="of a chat's delta")
    add("--no-usage", action="store_true")
    add("--timings", action="store_true", help="add llama-server's")
    add("--cached", type=int, default=0, help="tokens to report as cached")
    add("--most-tokens", type=int, default=10**9, help="in an answer, whatever was asked")
    add("--word-tokens", type=int, default=1, help="tokens in a word of the prompt")
    add("--template-tokens", type=int, default=0, help="added to each prompt")
    add("--models", default="mock", help="between commas")
    add("--key", help="to demand")
    add("--fault", choices=FAULTS)
    add("--fault-at", type=int, help="the one request that gets it, from 0; by default all do")
    add("--location", help="of a redirect")
    add("--stubborn", action="store_true", help="ignore SIGTERM")
    return parser.parse_args([str(word) for word in words])


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, options):
        super().__init__(("127.0.0.1", options.port), Handler)
        self.options = options
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.ready_at = time.monotonic() + options.loading
        self.slots = threading.Semaphore(options.slots)
        self.numbers = itertools.count()
        self.closing = threading.Event()
        self.seen = []  # of each POST: its path, headers, body and time

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):  # a client may hang up
            super().handle_error(request, client_address)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body, **headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        if time.monotonic() < self.server.ready_at:
            self.answer(503, {"error": {"message": "Loading model"}})
        elif self.path == "/v1/models":
            self.answer(200, {"data": [{"id": id} for id in self.server.options.models.split(",")]})
        else:
            self.answer(404, {})

    def do_POST(self):
        options, began = self.server.options, time.monotonic()
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append((self.path, self.headers, body, began))
        number = next(self.server.numbers)
        fault = options.fault if options.fault_at in (None, number) else None
        self.is_chat = self.path == "/v1/chat/completions"
        self.prompt = body["messages"][0]["content"] if "messages" in body else body["prompt"]
        self.echo = {"error": {"message": f"{self.headers['Authorization']} {self.prompt[:100]}"}}
        if not self.is_chat and self.path != "/v1/completions":
            self.answer(404, {})
        elif options.key and self.headers["Authorization"] != f"Bearer {options.key}":
            self.answer(401, self.echo)
        elif fault == "status" or began < self.server.ready_at:
            self.answer(500 if fault else 503, self.echo)
        elif fault == "redirect":
            self.answer(307, {}, Location=options.location)
        elif fault == "plain":
            self.answer(200, {"choices": [{"text": "answer", "finish_reason": "length"}]})
        elif fault == "reset":
            self.close_connection = True
        else:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            if options.empty:
                self.send(self.line(": ping") + self.chunk(""))
            spent = time.monotonic() - began
            with self.server.slots:
                delay = options.ttft + options.cold * (number == 0) - spent
                self.stream(min(body["max_tokens"], options.most_tokens), delay, fault)
            if not self.close_connection:
                self.wfile.write(b"0\r\n\r\n")

    def line(self, text):
        return text + ("\r\n" if self.server.options.crlf else "\n") * 2

    def event(self, body):
        return self.line("data: " + json.dumps(body, ensure_ascii=False))

    def chunk(self, text, reason=None):
        field = self.server.options.field
        part = {"delta": {"role": "assistant", field: text}} if self.is_chat else {"text": text}
        return self.event({"choices": [{**part, "finish_reason": reason}]})

    def send(self, text):
        data = text.encode()
        cuts = [0, 3, len(data) - 1, len(data)] if self.server.options.split else [0, len(data)]
        for start, end in zip(cuts, cuts[1:]):
            if start:
                time.sleep(0.0002)  # or the client would read the pieces at once
            self.wfile.write(b"%x\r\n%s\r\n" % (end - start, data[start:end]))

    def stream(self, count, delay, fault):
        options, began, held = self.server.options, time.monotonic(), []
        ends = [*range(1, count, options.merge), count] if fault != "empty" else []
        for before, sent in zip([0, *ends], ends):
            time.sleep(max(0, began + delay + (sent - 1) * options.tpot - time.monotonic()))
            held.append(self.chunk(" answeré" * (sent - before)) + self.chunk("") * options.empty)
            if sent in (1, count) or len(held) == options.bundle:
                self.send("".join(held))
                held.clear()
            if fault and sent >= count / 2:
                return self.go_wrong(fault)
        prompt = len(self.prompt.split()) * options.word_tokens + options.template_tokens
        last = {"choices": []}
        if not options.no_usage:
            last["usage"] = {
                "prompt_tokens": prompt,
                "completion_tokens": count,
                "prompt_tokens_details": {"cached_tokens": options.cached},
            }
        if options.timings:
            decode_ms = 1000 * (count - 1) * options.tpot
            last["timings"] = {"prompt_ms": 1000 * delay, "predicted_ms": decode_ms}
        return self.send(self.chunk("", "length") + self.event(last) + self.line("data: [DONE]"))

    def go_wrong(self, fault):
        if fault == "die":
            print("out of memory", flush=True)
            os._exit(3)
        elif fault == "cut":
            self.close_connection = True
        elif fault == "garbage":
            self.send(self.line("data: {answer"))
        elif fault == "error":
            self.send(self.event(self.echo) + self.line("data: [DONE]"))
        elif fault == "huge":
            self.send(self.chunk("x" * 1_100_000))
        while fault == "endless":
            self.send(self.chunk("x" * 100_000))
        while fault == "stall" and not self.server.closing.wait(0.05):
            self.send(self.line(": ping"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def command(port, *words):
    """The words that run it as a program of its own."""
    return [sys.executable, "-B", os.path.abspath(__file__), "--port", str(port), *map(str, words)]


@contextlib.contextmanager
def serve(*words):
    """Runs it in a thread, on a free port; see Server.url and Server.seen."""
    with Server(parse(words)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


if __name__ == "__main__":
    chosen = parse(sys.argv[1:])
    if chosen.stubborn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    Server(chosen).serve_forever()
