"""The system call filter that closes what Landlock leaves open."""

import errno
import struct

MACHINES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # AUDIT_ARCH values, in the order of the columns below

_ALLOW, _KILL, _ERRNO = 0x7FFF0000, 0x80000000, 0x00050000
_ASK = 0x7FC00000  # the launcher answers
_DENY = _ERRNO | errno.EPERM
_UNSUPPORTED = _ERRNO | errno.ENOTSUP
_PRETEND = _ERRNO  # does nothing, and reports success

_CALLS: dict[str, tuple[int, int | None, int]] = {
    # No network, and no way to the user's Unix sockets.
    "socket": (41, 198, _DENY),
    "io_uring_setup": (425, 425, _DENY),
    # Descendants stay in the supervised process group.
    "setsid": (112, 157, _DENY),
    "setpgid": (109, 154, _DENY),
    # Landlock does not guard modes, owners or ACLs.
    "chmod": (90, None, _ASK),
    "fchmod": (91, 52, _ASK),
    "fchmodat": (268, 53, _ASK),
    "fchmodat2": (452, 452, _ERRNO | errno.ENOSYS),  # libc then falls back on the older calls
    "chown": (92, None, _PRETEND),
    "lchown": (94, None, _PRETEND),
    "fchown": (93, 55, _PRETEND),
    "fchownat": (260, 54, _PRETEND),
    "setxattr": (188, 5, _UNSUPPORTED),
    "lsetxattr": (189, 6, _UNSUPPORTED),
    "fsetxattr": (190, 7, _UNSUPPORTED),
    "setxattrat": (463, 463, _UNSUPPORTED),
    "removexattr": (197, 14, _UNSUPPORTED),
    "lremovexattr": (198, 15, _UNSUPPORTED),
    "fremovexattr": (199, 16, _UNSUPPORTED),
    "removexattrat": (466, 466, _UNSUPPORTED),
    # Keyrings and IPC objects are shared with the user's other programs.
    "add_key": (248, 217, _DENY),
    "request_key": (249, 218, _DENY),
    "keyctl": (250, 219, _DENY),
    "shmget": (29, 194, _DENY),
    "shmat": (30, 196, _DENY),
    "shmctl": (31, 195, _DENY),
    "semget": (64, 190, _DENY),
    "semop": (65, 193, _DENY),
    "semctl": (66, 191, _DENY),
    "semtimedop": (220, 192, _DENY),
    "msgget": (68, 186, _DENY),
    "msgsnd": (69, 189, _DENY),
    "msgrcv": (70, 188, _DENY),
    "msgctl": (71, 187, _DENY),
    "mq_open": (240, 180, _DENY),
    "mq_unlink": (241, 181, _DENY),
    # Judged by an argument in `program`, or only called by the launcher.
    "socketpair": (53, 199, _ALLOW),
    "kill": (62, 129, _ALLOW),
    "prlimit64": (302, 261, _ALLOW),
    "capset": (126, 91, _ALLOW),
    "seccomp": (317, 277, _ALLOW),
}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_X32_CALLS = 0x40000000
_ALL_BITS = 0xFFFFFFFF
_SOCK_STREAM, _SOCK_SEQPACKET_BIT, _SOCK_TYPE_MASK = 1, 4, 0xF


def numbers(machine: str) -> dict[str, int]:
    column = list(MACHINES).index(machine)
    return {name: number for name, row in _CALLS.items() if (number := row[column]) is not None}


def program(machine: str) -> bytes:
    """Classic BPF."""
    calls = numbers(machine)
    code = [_op(_LOAD, _ARCHITECTURE), _op(_IF_EQUAL, MACHINES[machine], 1, 0), _op(_RETURN, _KILL)]
    code += [_op(_LOAD, _NUMBER), _op(_IF_AT_LEAST, _X32_CALLS, 0, 1), _op(_RETURN, _DENY)]
    # One end of a datagram pair can send to any Unix socket; stream and seqpacket pairs cannot.
    code += _by_argument(calls["socketpair"], 1, _SOCK_TYPE_MASK & ~_SOCK_SEQPACKET_BIT, _SOCK_STREAM, _ALLOW, _DENY)
    code += _by_argument(calls["kill"], 0, _ALL_BITS, _ALL_BITS, _DENY, _ALLOW)  # pid -1 is everything
    code += _by_argument(calls["prlimit64"], 0, _ALL_BITS, 0, _ALLOW, _DENY)  # pid 0 is the caller
    for name, number in calls.items():
        if (action := _CALLS[name][2]) != _ALLOW:
            code += [_op(_IF_EQUAL, number, 0, 1), _op(_RETURN, action)]
    return b"".join([*code, _op(_RETURN, _ALLOW)])


def _by_argument(call: int, index: int, mask: int, value: int, if_equal: int, otherwise: int) -> list[bytes]:
    body = [_op(_LOAD, _ARGUMENTS + 8 * index), _op(_AND, mask), _op(_IF_EQUAL, value, 0, 1)]
    body += [_op(_RETURN, if_equal), _op(_RETURN, otherwise)]
    return [_op(_IF_EQUAL, call, 0, len(body)), *body]


def _op(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("<HBBI", code, skip_if_true, skip_if_false, value)
