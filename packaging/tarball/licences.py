#!/usr/bin/env python3
"""licences.py TOOLCHAIN FOLDER FILE...: gathers the licences of what the tarball holds of others' code.

Each FILE is a path in the conda environment TOOLCHAIN, of which the tarball has a copy. FOLDER gets the licence of
each one's package, and an index that says where its source is.
"""
import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

DEBIAN = Path("/usr/share")


def package_of(toolchain: Path, file: str) -> Any:
    for path in (toolchain / "conda-meta").glob("*.json"):
        record = json.loads(path.read_text())
        if file in record["files"]:
            return record
    sys.exit(f"licences.py: no package in {toolchain} has {file}")


def info_of(package: Any) -> Path:
    info = Path(package["extracted_package_dir"]) / "info"
    if not info.exists():
        sys.exit(f"licences.py: {info} has left conda's cache; remove the toolchain's folder, and build again")
    return info


def source_of(package: Any) -> str:
    recipe = info_of(package) / "recipe"
    text = next(path for path in (recipe / "rendered_recipe.yaml", recipe / "meta.yaml") if path.exists()).read_text()
    address, *_ = re.findall(r"url:[\s-]+(\S+://\S+)", text)
    return str(address)


def row(name: str, licence: str, package: Any) -> str:
    origin = "{name}-{version}-{build}".format(**package)
    return f"| {name} | {licence} | {origin} | {source_of(package)} |"


def main(toolchain: Path, folder: Path, files: list[str]) -> None:
    rows = []
    owners = (package_of(toolchain, str((toolchain / file).resolve().relative_to(toolchain))) for file in files)
    for name, package in {package["name"]: package for package in owners}.items():
        # SQLite is in the public domain, and has no such file.
        if package["license"] != "blessing":
            shutil.copytree(info_of(package) / "licenses", folder / name)
        # Valgrind has moved to version 3 of the GPL, and conda-forge's record of it has not.
        rows.append(row(name, "GPL-3.0-or-later" if name == "valgrind" else package["license"], package))

    # No conda package has the licences of these two. Debian's copies refer to its common texts.
    for name, debian_package in (("libpfm4", "libpfm4"), ("libiberty", "libiberty-dev")):
        (folder / name).mkdir()
        shutil.copy(DEBIAN / "doc" / debian_package / "copyright", folder / name)
    for text in ("GPL-2", "GPL-3", "LGPL-2", "LGPL-2.1"):
        shutil.copy(DEBIAN / "common-licenses" / text, folder)
    rows.append(row("libpfm4", "MIT", package_of(toolchain, "lib/libpfm.a")))
    rows.append("| libiberty | LGPL-2.0-or-later, and GPL-2.0-or-later with an exception for linking | "
                "(Debian's libiberty-dev) | https://gcc.gnu.org |")

    (folder / "README.md").write_text("\n".join([
        "# The code of others in this copy of perfloom", "",
        "Each folder here has one licence. The libraries in `lib/perfloom/command` are unchanged, and may be replaced.",
        "", "| Name | Licence | conda-forge's package | Source |", "|---|---|---|---|", *sorted(rows), ""]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
