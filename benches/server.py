"""Measures `postedit serve` on a server that it starts on a free loopback port.

    python benches/server.py load --src news.en --model google-t5/t5-small
    python benches/server.py soak --src examples/notes.en --model tests/fixtures/models/t5

`load` compares 64 clients with the same lines as a file, times one client's overhead, and times
a sentence behind a large request. `soak` mixes good requests with bad ones and hang-ups, and
fails if an answer is lost or wrong, or if memory grows. It reads /proc, so it needs Linux.
"""

import argparse
import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any

HOST = "127.0.0.1"
SOAK_CLIENTS = 8
MAX_GROWTH = 1.1


class Client:
    """One connection, kept alive."""

    def __init__(self, port: int) -> None:
        self.connection = HTTPConnection(HOST, port, timeout=120)

    def send(self, body: bytes) -> tuple[int, Any]:
        self.connection.request("POST", "/translate", body, {"Content-Type": "application/json"})
        response = self.connection.getresponse()
        return response.status, json.load(response)

    def translate(self, text: str | list[str]) -> Any:  # noqa: ANN401
        status, answer = self.send(request(text))
        if status != 200:
            raise RuntimeError(f"{status}: {answer}")
        return answer["translatedText"]

    def seconds(self, text: str | list[str]) -> float:
        start = time.perf_counter()
        self.translate(text)
        return time.perf_counter() - start


def request(text: str | list[str]) -> bytes:
    return json.dumps({"q": text, "source": "en", "target": "de"}).encode()


def command(options: argparse.Namespace, *words: str) -> list[str]:
    return [options.postedit, *words, "--from", "en", "--to", "de", "--model", options.model]


@contextmanager
def serving(options: argparse.Namespace) -> Iterator[tuple[int, int]]:
    """Yields the server's port and process id."""
    serve = command(options, "serve", "--port", "0")
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            for line in server.stderr:
                print(line, end="", file=sys.stderr)
                if line.startswith("Listening"):
                    yield int(line.rsplit(":", 1)[1]), server.pid
                    return
            sys.exit(1)
        finally:
            server.terminate()
            print(server.stderr.read(), end="", file=sys.stderr)


def file_seconds(options: argparse.Namespace, lines: list[str]) -> float:
    """The lines as one file, without the time to load the model."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "lines.txt")
        file.write_text("\n".join(lines) + "\n", encoding="utf-8")
        seconds = []
        for text in [file, "/dev/null"]:
            start = time.perf_counter()
            subprocess.run(
                command(options, "translate", str(text)), check=True, capture_output=True
            )
            seconds.append(time.perf_counter() - start)
    return seconds[0] - seconds[1]


def clients_seconds(port: int, lines: list[str], clients: int) -> float:
    """Each client sends its next line when its last is answered."""
    waiting = iter(lines)

    def work(client: Client) -> None:
        for line in waiting:
            client.translate(line)

    start = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(work, [Client(port) for _ in range(clients)]))
    return time.perf_counter() - start


def load(options: argparse.Namespace, lines: list[str]) -> None:
    with serving(options) as (port, _):
        client = Client(port)
        client.translate(lines[:64])
        ratios = []
        for _ in range(options.repeats):
            file, served = file_seconds(options, lines), clients_seconds(port, lines, 64)
            ratios.append(file / served)
            print(f"{len(lines)} lines: {file:.2f} s as a file, {served:.2f} s from 64 clients")
        print(f"Throughput of 64 clients: {median(ratios):.0%} of a file's")
        print(f"Overhead for one client: {overhead(client, lines[:30]) * 1000:.2f} ms")

        alone = median(client.seconds(line) for line in lines[:9])
        with ThreadPoolExecutor(1) as pool:
            large = pool.submit(Client(port).seconds, lines)
            waits: list[float] = []
            while not large.done():
                time.sleep(0.2)
                waits.append(client.seconds(lines[len(waits) % 9]))
        print(
            f"A sentence takes {alone:.2f} s alone, and {median(waits):.2f} s (at most "
            f"{max(waits):.2f} s) beside a request that takes {large.result():.2f} s"
        )


def overhead(client: Client, lines: list[str]) -> float:
    """What a client waits, less what the model's thread works. This includes the guards."""

    def model_seconds() -> float:
        client.connection.request("GET", "/metrics")
        metrics = client.connection.getresponse().read().decode()
        return float(metrics.split("\npostedit_model_seconds_total ")[1].split()[0])

    extras = []
    for line in lines:
        before, waited = model_seconds(), client.seconds(line)
        extras.append(waited - (model_seconds() - before))
    return median(extras)


def hang_up(port: int, body: bytes, rng: random.Random) -> None:
    """Leaves in the middle of the head, of the body, or of the work."""
    head = f"POST /translate HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(body)}\r\n\r\n"
    whole = head.encode() + body
    with socket.create_connection((HOST, port)) as connection:
        connection.sendall(rng.choice([whole, whole[: rng.randrange(len(whole))]]))
        time.sleep(rng.random() / 100)


def resident_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1000


def soak(options: argparse.Namespace, lines: list[str]) -> None:
    end = time.monotonic() + options.seconds

    def work(seed: int) -> Counter[str]:
        rng, client, counts = random.Random(seed), Client(port), Counter[str]()
        while time.monotonic() < end:
            time.sleep(rng.expovariate(options.rate / SOAK_CLIENTS))
            texts = rng.choices(lines, k=rng.choice([1, 1, 1, 4]))
            body = request(texts)
            kind = rng.choice(["good", "good", "good", "hang-up", "damaged", "oversized"])
            if kind == "good":
                right = client.translate(texts) == [expected[text] for text in texts]
            elif kind == "damaged":
                right = client.send(rng.choice([body[:-2], rng.randbytes(200)]))[0] == 400
            elif kind == "oversized":
                right = Client(port).send(body + b" " * 2**20)[0] == 413
            else:
                hang_up(port, body, rng)
                right = True
            counts[kind if right else "wrong"] += 1
        return counts

    with serving(options) as (port, pid), ThreadPoolExecutor(SOAK_CLIENTS) as pool:
        expected = dict(zip(lines, Client(port).translate(lines), strict=True))
        clients = [pool.submit(work, seed) for seed in range(SOAK_CLIENTS)]
        memory = []
        for _ in range(10):
            time.sleep(options.seconds / 10)
            memory.append(resident_megabytes(pid))
        counts = sum((client.result() for client in clients), Counter[str]())
    print(dict(counts), "\nResident MB:", " ".join(f"{size:.1f}" for size in memory))
    if counts["wrong"] or memory[-1] > MAX_GROWTH * memory[2]:
        sys.exit("FAILED")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", choices=["load", "soak"])
    parser.add_argument("--src", type=Path, required=True, help="English, a sentence a line")
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--postedit", default="target/release/postedit")
    parser.add_argument("--lines", type=int, default=384)
    parser.add_argument("--repeats", type=int, default=3, help="of the throughput comparison")
    parser.add_argument("--seconds", type=float, default=600, help="of the soak")
    parser.add_argument("--rate", type=float, default=20, help="requests a second in the soak")
    options = parser.parse_args()
    lines = options.src.read_text(encoding="utf-8").rstrip("\n").split("\n")[: options.lines]
    {"load": load, "soak": soak}[options.task](options, lines)


if __name__ == "__main__":
    main()
