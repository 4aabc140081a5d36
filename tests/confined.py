"""Runs a command where nothing can leave, and tells from its system calls whether anything tried to.

It gets a network of its own, with only loopback and OWN_ADDRESS, and a home of its own. /run is hidden, as the
resolver daemons' sockets there would be a way out.
"""

import ipaddress
import os
import re
import subprocess
from pathlib import Path

OWN_ADDRESS = "192.0.2.1"  # reserved for documentation; here it stands for an outside host
UNSHARE = ("unshare", "--map-root-user", "--net", "--mount")

_SET_UP = f"""
ip link set lo up
ip address add {OWN_ADDRESS}/32 dev lo
test ! -e /etc/resolv.conf || mount --bind /dev/null /etc/resolv.conf
mount -t tmpfs none /run
exec "$@"
"""
_CALLS = "execve,connect,bind,sendto,sendmsg,sendmmsg,?open,openat,?creat,?mkdir,mkdirat"
_ADDRESS = re.compile(r'inet_addr\("([^"]+)"\)|inet_pton\(AF_INET6, "([^"]+)"')
_LOOKUP = re.compile(r'port=htons\((53|853|5353|5355)\)|"/etc/(hosts|resolv\.conf)"|"/run/systemd/resolve/')
_WRITE = re.compile(r'(?:open|creat|mkdir)\w*\((?:\w+<([^>]*)>, )?"([^"]*)", (?:0|\S*O_(?:WRONLY|RDWR|CREAT))')
_KERNEL = ("/dev", "/proc")


class Confined:
    """Commands run in `work`, and are meant to leave files only there."""

    def __init__(self, folder):
        self.folder, self.home, self.work, self.temporary = folder, folder / "home", folder / "work", folder / "tmp"
        for each in (self.home, self.work, self.temporary):
            each.mkdir()
        self.calls = []

    def run(self, *command):
        """Its environment is bare, so has no CI and no opt-out that would make a library hold back."""
        environment = {name: os.environ[name] for name in ("PYTHONPATH",) if name in os.environ}
        environment |= {"HOME": self.home, "TMPDIR": self.temporary, "PYTHONDONTWRITEBYTECODE": "1"}
        environment["PATH"] = f"{os.environ['PATH']}:/usr/sbin:/sbin"
        log = self.folder / "calls"
        trace = ("strace", "-f", "--seccomp-bpf", "-qq", "-y", "-e", "signal=none", "-e", f"trace={_CALLS}", "-o", log)
        whole = [*UNSHARE, "sh", "-ec", _SET_UP, "sh", *trace, *map(str, command)]
        done = subprocess.run(whole, cwd=self.work, env=environment, capture_output=True, text=True, timeout=280)
        assert done.returncode == 0, done.stdout + done.stderr
        self.calls = log.read_text(errors="replace").splitlines()

    def processes(self):
        return {call.split()[0] for call in self.calls}

    def addresses(self):
        """Every one that was connected to, sent to or listened on."""
        return {four or six for call in self.calls for four, six in _ADDRESS.findall(call)}

    def outside_addresses(self):
        return {each for each in self.addresses() if not ipaddress.ip_address(each).is_loopback}

    def lookups(self):
        return [call for call in self.calls if _LOOKUP.search(call)]

    def stray_files(self):
        """Those left in the home or temporary folder, and those that anything tried to write anywhere else."""
        left = {path for each in (self.home, self.temporary) for path in each.rglob("*") if path.is_file()}
        found = (_WRITE.search(call) for call in self.calls if "EEXIST" not in call)
        written = {Path(os.path.normpath(self.work / (each[1] or "") / each[2])) for each in found if each}
        elsewhere = {path for path in written if not any(map(path.is_relative_to, (self.folder, *_KERNEL)))}
        return {os.path.relpath(path, self.folder) for path in left} | set(map(str, elsewhere))
