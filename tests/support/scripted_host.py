"""A host that speaks the worker protocol without PyTorch, and breaks it on request.

A case's parameter "act" names the method that answers it. SCRIPTED_LOADS says what each load of the run
does in turn ("ok", "die", "hang" or "refuse"), and its last word holds for the rest. Every request is
logged to requests.jsonl in the current folder. The file acts.json there overrides the act of a case, by
its id, as a change to the backend would. With SCRIPTED_SHARED the card admits several owners.
SCRIPTED_TORCH is the version of PyTorch that it claims.
"""

import fcntl
import json
import os
import signal
import struct
import sys
import threading
import time
from pathlib import Path

LOG = Path("requests.jsonl")
ACTS = Path("acts.json")


def hang():
    while True:
        time.sleep(100)


class Host:
    def __init__(self, folder):
        self.folder = folder
        self.requests = (folder / "requests").open("rb", buffering=0)
        self.answers = (folder / "answers").open("wb", buffering=0)
        threading.Thread(target=self.hold_lifeline, daemon=True).start()
        self.is_healthy = True
        self.ran = []
        self.at_exit = None

    def hold_lifeline(self):
        (self.folder / "lifeline").read_bytes()
        os._exit(1)

    def send(self, type, **fields):
        self.answers.write(json.dumps({"type": type, **fields}).encode() + b"\n")

    def serve(self, pid=None):
        torch_version = os.environ.get("SCRIPTED_TORCH", "2.14.1")
        host = {"torch_version": torch_version, "python_version": "3.13.0", "executable": sys.executable}
        self.send("hello", pid=pid or os.getpid(), host=host)
        for line in self.requests:
            request = json.loads(line)
            with LOG.open("a") as log:
                print(json.dumps({**request, "pid": os.getpid(), "parent": os.getppid()}), file=log)
            getattr(self, "on_" + request["type"])(request)

    def on_fork(self, request):
        reader, writer = os.pipe()
        between = os.fork()
        if between == 0:
            worker = os.fork()
            if worker == 0:
                become_worker(Path(request["folder"]), self.pid)
            os.setpgid(worker, worker)
            os.write(writer, str(worker).encode())
            os._exit(0)
        os.waitpid(between, 0)
        self.send("forked", pid=int(os.read(reader, 32)))
        os.close(reader)
        os.close(writer)

    def on_configure(self, request):
        # As a card that admits one owner; the lock goes with the process.
        self.card = Path("card").open("w")  # noqa: SIM115
        sharing = fcntl.LOCK_SH if "SCRIPTED_SHARED" in os.environ else fcntl.LOCK_EX
        fcntl.flock(self.card, sharing | fcntl.LOCK_NB)

    def on_load(self, request):
        script = os.environ.get("SCRIPTED_LOADS", "ok").split(",")
        action = script[min(LOG.read_text().count('"type": "load"'), len(script)) - 1]
        if action == "die":
            os.abort()
        if action == "hang":
            hang()
        if action == "refuse":
            self.send("failed", cause="the card is busy", next_step="Wait.")
        else:
            backend = {"name": "scripted", "sources": [], "device_count": 1, "supplied": []}
            self.send("loaded", backend=backend, files=["driver.bin"])

    def on_run(self, request):
        self.id = request["id"]
        self.parameters = request["parameters"]
        self.search = request["search"]
        # An operator case gives its act as an argument of its first call.
        self.call = self.parameters.get("calls", [{"call": {}}])[0]["call"]
        acts = json.loads(ACTS.read_text()) if ACTS.exists() else {}
        getattr(self, acts.get(self.id) or self.parameters.get("act", self.call.get("act", "passes")))()
        self.ran.append(self.id)

    def on_kernels(self, request):
        self.send("kernels", counted=["aten::first", "aten::second.out"])

    def on_health(self, request):
        if self.is_healthy is None:
            hang()
        self.send("health", ok=self.is_healthy)

    def on_quit(self, request):
        self.send("quit")
        if self.at_exit:
            self.at_exit()
        os._exit(0)

    def result(self, outcome, **fields):
        self.send("result", result={"id": self.id, "outcome": outcome, "checks": 1, **fields})

    def passes(self):
        self.result("pass" if self.is_healthy else "fail")

    def fails(self):
        self.result("fail", message="it is wrong")

    def fails_after_another(self):
        self.result("fail" if self.ran else "pass", message="it is stale")

    def crashes(self):
        os.abort()

    def is_native(self):
        self.result("pass", route="native")

    def falls_back(self):
        self.result("pass", route="fallback")

    def meets_another(self):
        """It ends only when two cases run at once."""
        Path(f"arrived-{self.id}").touch()
        while len(list(Path().glob("arrived-*"))) < 2:
            time.sleep(0.01)
        self.passes()

    def wants_the_card(self):
        fcntl.flock(self.card, fcntl.LOCK_EX | fcntl.LOCK_NB)
        self.passes()

    def kills_its_supervisor(self):
        os.kill(os.getppid(), signal.SIGKILL)
        hang()

    def starts_a_daemon(self):
        if os.fork() == 0:
            os.setsid()
            hang()
        self.passes()

    def is_absent(self):
        self.result("unsupported", message="it is not there")

    def breaks_the_device(self):
        self.is_healthy = False
        self.fails()

    def wedges_the_device(self):
        self.is_healthy = None
        self.fails()

    def passes_unchecked(self):
        self.result("pass", checks=0)

    def claims_to_be_blocked(self):
        self.result("blocked")

    def excuses_itself(self):
        self.result("fail", expected=True, waived=True, prerequisite=True, area="environment", rerun="true")

    def answers_for_another(self):
        self.result("pass", id="some.other")

    def answers_out_of_turn(self):
        self.send("health", ok=True)

    def sends_garbage(self):
        self.answers.write(b"\xff\x00\x1b[2J not json\n")

    def sends_wrong_types(self):
        self.result(7, checks="many")

    def sends_deep_nesting(self):
        self.answers.write(b'{"type":"result","result":' + b"[" * 200_000 + b"]" * 200_000 + b"}\n")

    def sends_an_endless_line(self):
        while True:
            self.answers.write(b"x" * 65536)

    def sends_half_a_line(self):
        self.answers.write(b'{"type":"result","res')
        os._exit(0)

    def sends_a_long_message(self):
        self.result("fail", message="long\n" * 200_000, evidence={"found": "wide" * 200_000})

    def prints_for_ever(self):
        while True:
            os.write(1, b"again and again\n" * 4096)

    def hangs(self):
        Path("hanging").touch()
        hang()

    def stops_itself(self):
        os.kill(os.getpid(), signal.SIGSTOP)
        hang()

    def waits_to_be_released(self):
        Path("hanging").touch()
        while not Path("released").exists():
            time.sleep(0.01)
        self.passes()

    def takes_two_seconds(self):
        threading.Event().wait(2)
        self.passes()

    def dies_afterwards(self):
        self.passes()
        os.abort()

    def stops_reading_afterwards(self):
        self.passes()
        hang()

    def kills_the_warm_parent(self):
        if self.warm_parent:
            os.kill(self.warm_parent, signal.SIGKILL)
        self.passes()

    def spoils_the_exit(self):
        self.at_exit = os.abort
        self.passes()

    def spoils_the_exit_code(self):
        self.at_exit = lambda: os._exit(9)
        self.passes()

    def hangs_at_exit(self):
        self.at_exit = hang
        self.passes()

    def reports_facts(self):
        self.result(**{"outcome": "pass", **json.loads(self.call["facts"])})

    def is_lost_in(self, side, number):
        """The program is only its number."""
        program = str(number).encode()
        with (self.folder / "step").open("r+b") as page:
            page.write(struct.pack("qq", {"cpu": 1, "device": 2}[side], number))
        (self.folder / "program").write_bytes(struct.pack("Q", len(program)) + program)
        return hang() if self.call.get("hangs") else os.abort()

    def is_lost_in_calls(self):
        """In the first of its "steps" that is not avoided; with "shrinking", only while it shrinks.

        Given a program, it is lost in the next smaller one, down to "smallest".
        """
        if self.search["has_program"]:
            number = int((self.folder / "program").read_bytes()[8:])
            if self.search["shrink"] and number > self.call.get("smallest", number):
                self.is_lost_in("device", number - 1)
            return self.result("fail", evidence={"step": f"the call {number}"}, script=f"check({number})\n")
        if self.call.get("shrinking") and (self.search["cpu_only"] or not self.search["shrink"]):
            return self.passes() if self.search["cpu_only"] else self.fails()
        findings, lost = [], dict(self.search["lost"])
        for side, number in [(side, int(number)) for side, number in map(str.split, self.call["steps"])]:
            # "driver" is the backend's own thread, which ends the process while the CPU computes.
            is_absent = self.search["cpu_only"] and side != "cpu"
            if number in lost:
                findings.append({"key": f"{lost[number]}:kind{number}", "lost_in": number})
            elif number not in self.search["avoid"] and not is_absent:
                self.is_lost_in("cpu" if side == "driver" else side, number)
            if number == self.search["last"]:
                break
        return self.result("fail", findings=findings, calls=9) if findings else self.passes()


def become_worker(folder, warm_parent):
    output = os.open(folder / "output", os.O_WRONLY)
    os.dup2(output, 1)
    os.dup2(output, 2)
    host = Host(folder)
    host.warm_parent = warm_parent
    host.serve()
    os._exit(0)


if __name__ == "__main__":
    signal.signal(signal.SIGRTMIN + 7, signal.SIG_IGN)
    host = Host(Path(sys.argv[-2]))
    host.pid = os.getpid()
    host.serve(int(os.environ.get("SCRIPTED_PID", "0")))
