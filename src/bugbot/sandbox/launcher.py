"""`launcher.py RULES COMMAND...` runs a command under Landlock and seccomp.

It stays as the command's parent, to carry out the command's chmod calls where they are allowed. It starts once for each
job, so it imports next to nothing, and none of bugbot.
"""

import _thread
import ctypes
import errno
import marshal
import os
import stat
import struct
import sys

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_OLDEST_ABI = 3  # before it, any readable file can be truncated
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_FILE, _MAKE_REG, _TRUNCATE = 1, 2, 4, 8, 32, 256, 1 << 14
_EVERYTHING = (1 << 15) - 1
_FOR_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_RIGHTS = {
    "read": _EXECUTE | _READ_FILE | _READ_DIR,
    "device": _READ_FILE | _WRITE_FILE | _TRUNCATE,
    "unlisted": _READ_FILE | _WRITE_FILE | _TRUNCATE | _MAKE_REG | _REMOVE_FILE,
    "write": _EVERYTHING,
}
_SCOPE_ABI, _SCOPE_SOCKETS_AND_SIGNALS = 6, 3
_SET_CHILD_SUBREAPER, _SET_NO_NEW_PRIVS, _CAPABILITY_V3 = 36, 38, 0x20080522
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_NOTIFY_RECEIVE, _NOTIFY_SEND = 0xC0502100, 0xC0182101
_AT_FDCWD, _PATH_MAX = -100, 4096
_SIGPIPE, _SIGXFSZ = 13, 25

_libc = ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: object) -> int:
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_libc, function)(*widened)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _make_ruleset(grants: list[tuple[str, str]]) -> int:
    abi = _call("syscall", _CREATE_RULESET, None, 0, 1)
    if abi < _OLDEST_ABI:
        sys.exit(f"this kernel's Landlock is version {abi}, and {_OLDEST_ABI} is needed")
    handled = struct.pack("QQQ", _EVERYTHING, 0, _SCOPE_SOCKETS_AND_SIGNALS if abi >= _SCOPE_ABI else 0)
    ruleset = _call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, kind in grants:
        if os.path.exists(path):
            target = os.open(path, os.O_PATH)
            rights = _RIGHTS[kind] & (_EVERYTHING if stat.S_ISDIR(os.fstat(target).st_mode) else _FOR_FILES)
            _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, target), 0)
            os.close(target)
    return ruleset


class _ChmodBroker:
    """Does each chmod itself, on the very file it checked, so the caller cannot swap the path afterwards."""

    def __init__(self, calls: dict[str, int], writable: list[str]) -> None:
        self._names = {number: name for name, number in calls.items()}
        self._writable = tuple(f"{folder}/" for folder in writable)
        self._listener = -1
        self._ready = _thread.allocate_lock()
        self._ready.acquire()
        _thread.start_new_thread(self._serve, ())  # before the filter, which binds only the thread that sets it

    def listen(self, listener: int) -> None:
        self._listener = listener
        self._ready.release()

    def _serve(self) -> None:
        self._ready.acquire()
        while True:
            try:
                request = ctypes.create_string_buffer(80)
                _call("ioctl", self._listener, _NOTIFY_RECEIVE, request)
                ticket, pid, _, number, _, _, *arguments = struct.unpack("QIIiIQ6q", request.raw)
                error = self._answer(pid, self._names[number], arguments)
                _call("ioctl", self._listener, _NOTIFY_SEND, struct.pack("QqiI", ticket, 0, -error, 0))
            except (FileNotFoundError, InterruptedError):  # the caller was killed or interrupted meanwhile
                continue

    def _answer(self, pid: int, call: str, arguments: list[int]) -> int:
        if call == "fchmod":
            start, address, mode = arguments[0], None, arguments[1]
        else:
            start, address, mode = ([_AT_FDCWD, *arguments] if call == "chmod" else arguments)[:3]
        start = ctypes.c_int(start).value
        try:
            path = f"/proc/{pid}/cwd" if start == _AT_FDCWD else f"/proc/{pid}/fd/{start}"
            if address is not None:
                path = os.path.join(path, self._read_name(pid, address))
            self._chmod(path, mode)
        except OSError as error:
            return error.errno or errno.EPERM
        return 0

    def _read_name(self, pid: int, address: int) -> str:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            name = os.fsdecode(os.pread(memory.fileno(), _PATH_MAX, address).partition(b"\0")[0])
        if not name:
            raise OSError(errno.ENOENT, "empty path")
        for own in ("/proc/self/", "/proc/thread-self/"):
            if name.startswith(own):
                return f"/proc/{pid}/{name.removeprefix(own)}"
        return name

    def _chmod(self, path: str, mode: int) -> None:
        target = os.open(path, os.O_PATH)
        try:
            pinned = f"/proc/self/fd/{target}"
            if not f"{os.readlink(pinned)}/".startswith(self._writable):
                raise OSError(errno.EPERM, "outside the job's folders")
            os.chmod(pinned, stat.S_IMODE(mode & 0xFFFF))
        finally:
            os.close(target)


def main(rules_file: str, argv: list[str]) -> int:
    with open(rules_file, "rb") as file:
        rules = marshal.load(file)
    calls, program = rules["calls"], rules["filter"]
    ruleset = _make_ruleset(rules["grants"])
    _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # orphans stay descendants, whose memory the broker may read
    _call("syscall", calls["capset"], struct.pack("Ii", _CAPABILITY_V3, 0), bytes(24))

    broker = _ChmodBroker(calls, [path for path, kind in rules["grants"] if kind == "write"])
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    listener = _call("syscall", calls["seccomp"], _SET_MODE_FILTER, _NEW_LISTENER, header)

    child = os.fork()
    if not child:
        _call("syscall", _RESTRICT_SELF, ruleset, 0)
        for number in (_SIGPIPE, _SIGXFSZ):  # Python ignores them, and the command would inherit that
            _call("signal", number, 0)
        os.execve(argv[0], argv, {})
    broker.listen(listener)
    while (ended := os.wait())[0] != child:
        pass
    exit_code = os.waitstatus_to_exitcode(ended[1])
    return exit_code if exit_code >= 0 else 128 - exit_code


if __name__ == "__main__":
    try:
        os._exit(main(sys.argv[1], sys.argv[2:]))
    except OSError as failure:
        sys.exit(f"Landlock or seccomp is not available: {failure.strerror}")
