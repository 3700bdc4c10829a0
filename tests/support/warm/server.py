"""Loads PyTorch once, and starts runs of the program whose warm parent is a fork of this process.

It is the Python host, or the native one if its argument names that as a library.

Workers must descend from their supervisor. So each request forks a process, which forks the warm parent and
then becomes the program. A request is a line of JSON on stdin, and its answer is the exit code.
"""

import contextlib
import ctypes
import importlib
import json
import os
import resource
import signal
import sys
from pathlib import Path


def redirect(descriptor, path, flags):
    opened = os.open(path, flags)
    os.dup2(opened, descriptor)
    os.close(opened)


def restore_signals():
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)


def become_program(request):
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        redirect(descriptor, request[name], os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    restore_signals()
    signal.alarm(request["seconds"])
    os.execve(request["command"][0], request["command"], request["environment"])


def await_handover(request):
    """Takes on the arguments and the environment that the supervisor gave its own warm parent."""
    redirect(1, os.devnull, os.O_WRONLY)
    fifo = Path(request["environment"]["OPENREG_TEST_HANDOVER"])
    given = json.loads(fifo.read_text())
    fifo.unlink()
    os.setpgid(0, 0)
    sys.argv = given["argv"]
    os.environ.clear()
    os.environ.update(given["environment"])


def serve():
    """Returns only in a warm parent."""
    for line in sys.stdin:
        request = json.loads(line)
        program = os.fork()
        if program == 0:
            os.setpgid(0, 0)
            os.chdir(request["folder"])
            redirect(0, os.devnull, os.O_RDONLY)
            if os.fork() != 0:
                become_program(request)
            return await_handover(request)
        code = os.waitstatus_to_exitcode(os.waitpid(program, 0)[1])
        # A warm parent that was never asked for is still in the program's group.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(program, signal.SIGKILL)
        print(code, flush=True)
    os._exit(0)


def be_python_host():
    host = importlib.import_module("openreg_conform.host")
    host.check_interpreter()
    serve()
    host.main()


def be_native_host(library):
    host = ctypes.CDLL(library, os.RTLD_GLOBAL)
    serve()
    restore_signals()
    words = (ctypes.c_char_p * len(sys.argv))(*map(os.fsencode, sys.argv))
    host.exit(host.main(len(words), words))


if __name__ == "__main__":
    del sys.path[0]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.argv[1:]:
        be_native_host(sys.argv[1])
    else:
        be_python_host()
