"""Build a virtual environment from a lock file: `setup_env.py FOLDER [--dev]`. Standard library only."""

import fcntl
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Not the interpreter of an active environment, and not a `python3` link that an upgrade may point elsewhere.
BASE_PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))

# Settings, often exported for another project, that change what is installed or where.
# Those that say how to reach an index (mirror, proxy, certificates) are kept.
DROPPED = (
    *("PYTHON", "UV_PYTHON", "UV_SYSTEM_PYTHON", "UV_PROJECT", "UV_WORKING_DIR", "UV_CONSTRAINT", "UV_OVERRIDE"),
    *("UV_EXCLUDE", "UV_REQUIRE_HASHES", "UV_LINK_MODE", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON"),
    *("PIP_CONSTRAINT", "PIP_REQUIRE", "PIP_DRY_RUN", "PIP_EDITABLE"),
)


class SetupError(Exception):
    pass


def run(*command: str | Path) -> None:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(DROPPED)}
    # The child inherits the guard, so an installer that outlives a killed set-up still keeps the next one waiting.
    done = subprocess.run(command, env=environment, close_fds=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        print(*done.stdout.decode(errors="replace").splitlines()[-15:], sep="\n", file=sys.stderr)
        raise SetupError("the installer failed as shown above; check the network and the package index settings")


def install(python: Path, packages: list[str]) -> None:
    if uv := shutil.which("uv"):
        try:
            return run(uv, "pip", "install", "--python", python, "--no-deps", *packages)
        except SetupError:
            # A mirror or certificate may be configured for pip alone.
            print("bugbot: uv failed; trying pip", file=sys.stderr)
    if subprocess.run([BASE_PYTHON, "-I", "-m", "pip", "--python", python, "-V"], capture_output=True).returncode == 0:
        pip = [BASE_PYTHON, "-I", "-m", "pip", "--python", str(python)]
    elif importlib.util.find_spec("ensurepip"):
        run(python, "-I", "-m", "ensurepip")
        pip = [str(python), "-I", "-m", "pip"]
    else:
        raise SetupError(f"{BASE_PYTHON} has no pip; install uv, or python3-venv on Debian and Ubuntu")
    run(*pip, "install", "--no-deps", "--no-user", "--no-input", "--no-compile", *packages)


def set_up(folder: Path, dev: bool) -> None:
    lock = ROOT / ("requirements-dev.lock" if dev else "requirements.lock")
    python = folder / "bin" / "python"
    stamp = folder / "installed.lock"
    if python.exists() and stamp.exists() and stamp.read_bytes() == lock.read_bytes():
        return
    print(f"bugbot: installing dependencies into {folder} (once)", file=sys.stderr)
    stamp.unlink(missing_ok=True)
    # A developer's working environment is updated in place; anything else may be half-built, and starts again.
    if not (dev and python.exists()):
        run(BASE_PYTHON, "-I", "-m", "venv", "--clear", "--without-pip", folder)
    install(python, ["-r", str(lock), *(["-e", str(ROOT)] if dev else [])])
    if not dev:
        site_packages = next(folder.glob("lib/*/site-packages"))
        (site_packages / "bugbot.pth").write_text(f"import sys; sys.path.append({str(ROOT / 'src')!a})\n")
    shutil.copyfile(lock, stamp)


def main() -> int:
    folder, dev = Path(sys.argv[1]), "--dev" in sys.argv[2:]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The kernel drops this lock when its holders die, so it is never stale.
        guard = os.open(folder, os.O_RDONLY)
        os.set_inheritable(guard, True)
        fcntl.flock(guard, fcntl.LOCK_EX)
        set_up(folder, dev)
    except OSError as error:
        hint = "" if dev else "; set XDG_CACHE_HOME to a writable folder with free space"
        print(f"bugbot: cannot set up: {error}{hint}", file=sys.stderr)
    except SetupError as error:
        print(f"bugbot: cannot set up: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    else:
        return 0
    return 2


if __name__ == "__main__":
    sys.exit(main())
