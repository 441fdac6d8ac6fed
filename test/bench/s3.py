"""MinIO behind a proxy that delays each request and counts requests, round trips and the bytes of the replies."""

import asyncio
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

from measure import Run
from servers import free_port

BUCKET = "s3://bench"
DELAY = 0.030
USER, SECRET = "bench", "bench-secret"


class Proxy:
    def __init__(self, upstream: int) -> None:
        self.upstream = upstream
        self.port = free_port()
        self.fetched = 0
        self.requests = 0
        # The longest chain of requests in which each was sent after the one before had its reply.
        self.round_trips = 0

    def variables(self) -> dict[str, str]:
        return {
            "DELTAD_S3_ENDPOINT": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    async def serve(self, ready: threading.Event, stop: threading.Event) -> None:
        async with await asyncio.start_server(self._relay, "127.0.0.1", self.port, backlog=1024):
            ready.set()
            await asyncio.to_thread(stop.wait)

    async def _relay(self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        store, to_store = await asyncio.open_connection("127.0.0.1", self.upstream)
        # HTTP/1.1 takes turns, so what the client sends after a reply starts a request.
        replied, chain = True, 0

        async def pump(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
            nonlocal replied, chain
            with suppress(ConnectionError):
                while data := await source.read(1 << 18):
                    if source is store:
                        replied = True
                        self.fetched += len(data)
                        self.round_trips = max(self.round_trips, chain)
                    elif replied:
                        replied, chain = False, self.round_trips + 1
                        self.requests += 1
                        await asyncio.sleep(DELAY)
                    sink.write(data)
                    await sink.drain()
            sink.close()

        with suppress(asyncio.CancelledError):
            await asyncio.gather(pump(client, to_store), pump(store, to_client))


@contextmanager
def distant_s3(run: Run) -> Iterator[Proxy]:
    port, folder = free_port(), run.work / "minio"
    (folder / "data" / BUCKET.removeprefix("s3://")).mkdir(parents=True)
    command = [os.environ["DELTAD_TEST_MINIO"], "server", "--quiet", "--certs-dir", "certs"]
    command += ["--address", f"127.0.0.1:{port}", "data"]
    environment = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": SECRET, "HOME": str(folder)}
    environment |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CI_CD": "on"}
    proxy, ready, stop = Proxy(port), threading.Event(), threading.Event()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            _await_health(port)
            threading.Thread(target=lambda: asyncio.run(proxy.serve(ready, stop))).start()
            ready.wait(10)
            yield proxy
        finally:
            stop.set()
            process.kill()


def _await_health(port: int) -> None:
    for _ in range(300):
        connection = HTTPConnection("127.0.0.1", port, timeout=5)
        with suppress(OSError):
            connection.request("GET", "/minio/health/cluster")
            if connection.getresponse().status == 200:
                return
        time.sleep(0.1)
    raise TimeoutError("MinIO did not start")
