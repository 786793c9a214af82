"""perfloom's recipe for Spack. `spack repo add packaging/spack` makes it known."""
from pathlib import Path

from spack.package import CMakePackage, conflicts, depends_on, license, requires, variant, version


class Perfloom(CMakePackage):
    """Counters and profiles of programs with many threads, processes and GPU kernels: a command, a C library,
    and a drop-in replacement for PAPI."""

    # The checkout that holds this file.
    git = Path(__file__).resolve().parents[4].as_uri()

    license("MIT", when="~exact")
    license("MIT AND GPL-2.0-or-later", when="+exact")

    version("main", branch="main")

    variant("command", default=True, description="The perfloom command and its agents, beside the libraries")
    variant("exact", default=False, when="+command", description="--exact, which counts under Valgrind")
    variant("opencl", default=True, when="+command", description="The OpenCL agent")
    variant("cuda", default=False, when="+command", description="The CUDA agent")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="any_of")
    conflicts("+exact", when="target=aarch64:", msg="the Valgrind tool is for x86-64")
    conflicts("%gcc@:7")

    depends_on("c", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("libpfm4")
    depends_on("pkgconfig", type="build", when="+command")
    depends_on("elfutils@0.191:", when="+command")
    depends_on("jansson", when="+command")
    depends_on("libiberty@2.34: +pic", when="+command")
    depends_on("libyaml", when="+command")
    depends_on("protobuf-c", type=("build", "link"), when="+command")
    depends_on("sqlite@3.26:", when="+command")
    depends_on("xz", when="+command")
    depends_on("zlib-api", when="+command")
    depends_on("valgrind ~boost ~mpi", type="build", when="+exact")
    depends_on("opencl-c-headers@2021.04.29:", type="build", when="+opencl")
    depends_on("cuda@12.6:", when="+cuda")

    def cmake_args(self) -> "list[str]":
        arguments = [self.define_from_variant("PERFLOOM_COMMAND", "command"), self.define("PERFLOOM_WERROR", False)]
        # Left to itself, the build takes whatever it finds on the machine.
        arguments += [self.define(f"PERFLOOM_{part.upper()}", self.spec.satisfies(f"+{part}"))
                      for part in ("exact", "opencl", "cuda")]
        return arguments
