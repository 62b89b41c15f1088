"""`python`, `dvc` and `simmt` as forks of one process that has already imported the libraries.

Importing torch takes longer than a tiny stage does. Each fork still imports simmt afresh, from its
own PYTHONPATH. It is outside its caller's process group, so no signal to that group reaches it.
"""

import atexit
import contextlib
import functools
import gc
import hashlib
import importlib
import json
import marshal
import os
import runpy
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

from ruamel.yaml import YAML

LIBRARIES = """
    dvc.cli.parser dvc.parsing dvc.repo.reproduce dvc.repo.experiments dvc.scm dvclive
    scmrepo.git.backend.dulwich dulwich.porcelain pygit2 networkx
    torch torch._dynamo torchvision detectron2.modeling safetensors.torch
    annotated_types cv2 h5py jinja2 nltk pandas pydantic.fields pydantic.main rich.console
    sacrebleu sacremoses scipy.stats tokenizers torch.utils.tensorboard torch.onnx typer
"""
ENTRY_POINTS = {"dvc": "dvc.cli", "simmt": "simmt.pipeline.cli"}
CLIENT = """\
#!{python} -IS
import json, os, socket, sys
with socket.socket(socket.AF_UNIX) as server:
    server.connect({address!r})
    socket.send_fds(server, [b"."], [0, 1, 2])
    server.sendall(json.dumps([sys.argv, os.getcwd(), dict(os.environ)]).encode() + b"\\n")
    sys.exit((server.recv(1) or b"\\xff")[0])
"""


@functools.cache
def warm_programs():
    """A folder to put first on the PATH."""
    folder = Path(tempfile.mkdtemp())  # pytest's own folders can be too deep for a socket's name
    for name in ("python", *ENTRY_POINTS):
        (folder / name).write_text(CLIENT.format(python=sys.executable, address=f"{folder}/socket"))
        (folder / name).chmod(0o755)
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    server = subprocess.Popen(
        [sys.executable, "-P", __file__, folder],
        env=variables | {"OMP_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    assert server.stdout.readline() == b"ready\n"
    atexit.register(server.communicate)
    return folder


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    def service_actions(self):
        super().service_actions()
        with contextlib.suppress(BlockingIOError):
            os.read(0, 1)  # it returns only once the tests have ended, in whatever way
            shutil.rmtree(Path(self.server_address).parent)
            os.killpg(0, signal.SIGKILL) if self.active_children else os._exit(0)


class Program(socketserver.StreamRequestHandler):
    def handle(self):
        for number, given in enumerate(socket.recv_fds(self.request, 1, 3)[1]):
            os.dup2(given, number)
            os.close(given)
        (program, *arguments), folder, variables = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        use_path(variables.get("PYTHONPATH", "").split(os.pathsep))
        sys.dont_write_bytecode = bool(variables.get("PYTHONDONTWRITEBYTECODE"))
        atexit._clear()
        status = exit_status(Path(program), arguments)
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        self.wfile.write(bytes([status % 256]))


def use_path(folders):
    """A module in these folders hides a library of its name, as it would in a new process."""
    sys.path[:0] = folders = [folder for folder in folders if Path(folder).is_absolute()]
    hidden = {file.stem for folder in folders for file in Path(folder).glob("*")}
    for name in [name for name in sys.modules if name.partition(".")[0] in hidden]:
        del sys.modules[name]


def exit_status(program, arguments):
    real_python, sys.executable = sys.executable, str(program.with_name("python"))
    try:
        if program.name in ENTRY_POINTS:
            sys.argv = [program.name, *arguments]
            sys.exit(importlib.import_module(ENTRY_POINTS[program.name]).main())
        if arguments[:1] != ["-m"]:
            return subprocess.run([real_python, *arguments]).returncode
        sys.argv = arguments[1:]
        sys.path.insert(0, str(Path.cwd()))
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    except SystemExit as end:
        if not isinstance(end.code, int | None):
            print(end.code, file=sys.stderr)
            return 1
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def remember_yaml(folder):
    """DVC and the stages parse the same dvc.yaml and dvc.lock many times, which is slow."""
    load = YAML.load

    def load_once(yaml, source):
        if yaml.typ != ["safe"] or not isinstance(source, str | Path):
            return load(yaml, source)
        text = source.encode() if isinstance(source, str) else source.read_bytes()
        if (entry := folder / hashlib.sha256(text).hexdigest()).exists():
            return marshal.loads(entry.read_bytes())
        value, partial = load(yaml, text), folder / str(os.getpid())
        partial.write_bytes(marshal.dumps(value))
        partial.rename(entry)
        return value

    YAML.load = load_once


if __name__ == "__main__":
    for library in LIBRARIES.split():
        importlib.import_module(library)
    remember_yaml(Path(sys.argv[1]))
    gc.freeze()  # or each fork's first collection would copy all that memory
    os.set_blocking(0, False)
    server = Server(f"{sys.argv[1]}/socket", Program)
    print("ready", flush=True)
    server.serve_forever(poll_interval=0.05)
