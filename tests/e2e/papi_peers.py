"""Where our PAPI is, and the real ones that it is compared with."""
import sysconfig
import unittest
from pathlib import Path
from typing import NamedTuple

import support

ROOT = support.STAGE / support.LIBDIR / "perfloom" / "papi"


class Peer(NamedTuple):
    abi: int
    include: Path
    lib: Path
    remedy: str

    @property
    def soname(self):
        return f"libpapi.so.7.{self.abi % 10}"

    def require(self):
        if not ((self.include / "papi.h").exists() and (self.lib / self.soname).exists()):
            raise unittest.SkipTest(f"no {self.soname} to compare with: {self.remedy}")
        return self


_conda = support.PEERS / "papi"
CONDA = Peer(72, _conda / "include", _conda / "lib", "get papi=7.2 with tests/tools/conda-peer, and set PERFLOOM_PEERS")
DEBIAN = Peer(70, Path("/usr/include"), Path("/usr/lib") / (sysconfig.get_config_var("MULTIARCH") or ""),
              "install libpapi-dev of Debian 12")
