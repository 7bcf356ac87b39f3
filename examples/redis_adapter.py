"""An adapter that lets `pdfalearn probe` learn how Redis handles transactions.

Give it the port of a server on this machine that holds nothing of value:

    redis-server --port 7777 --bind 127.0.0.1 --save "" &
    pdfalearn probe --inputs MULTI EXEC WATCH DISCARD SET TYPO --max-steps 20000 \\
        -o redis.json --draw redis.svg -- python examples/redis_adapter.py 7777

Just before three in ten of the EXECs, a second client writes the key that WATCH watches.
"""

import random
import socket
import sys

KEY = "pdfalearn:example"
# TYPO is a command that Redis cannot queue, since an argument is missing.
COMMANDS = {"reset": "RESET", "WATCH": f"WATCH {KEY}", "SET": f"SET {KEY} own", "TYPO": "GET"}


class Client:
    def __init__(self, port: int) -> None:
        self.stream = socket.create_connection(("127.0.0.1", port)).makefile("rwb")

    def send(self, command: str) -> str:
        self.stream.write(f"{command}\r\n".encode())
        self.stream.flush()
        return self.reply()

    def reply(self) -> str:
        """The kind of the next reply. Its details would make states of their own."""
        line = self.stream.readline().decode().strip()
        if line == "*-1":
            return "aborted"
        if line.startswith("*"):
            for _ in range(int(line[1:])):
                self.reply()
            return "committed"
        return line[1:].split()[0]


def main(port: int) -> None:
    client, rival, rng = Client(port), Client(port), random.Random(0)
    for name in map(str.strip, sys.stdin):
        if name == "EXEC" and rng.random() < 0.3:
            rival.send(f"SET {KEY} rival")
        print(client.send(COMMANDS.get(name, name)), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]))
