"""Print the licence notices of everything that is linked into the extension, on any platform.

`make notices` writes them to THIRD-PARTY-NOTICES, which the wheel carries.
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

# These crates compile a C library into the extension. Each entry is that library's own licence.
BUNDLED = {
    "bzip2-sys": ("bzip2", "bzip2-*/LICENSE"),
    "liblzma-sys": ("liblzma", "xz/COPYING.0BSD"),
    "libz-sys": ("zlib", "src/zlib/LICENSE"),
    "lz4-sys": ("LZ4", "liblz4/lib/LICENSE"),
    "zstd-sys": ("Zstandard", "zstd/LICENSE"),
}
INTRODUCTION = """\
The fastncd extension module is linked statically with the software below, and with Rust's
standard library (MIT, copyright The Rust Project Contributors). Where a crate offers a choice of
licences, it is used under MIT. `make notices` writes this file.
"""


def linked_crates() -> list[dict]:
    """Cargo's description of each crate that ships, which leaves out build tools and macros."""
    command = ["cargo", "metadata", "--locked", "--all-features", "--format-version", "1"]
    metadata = json.loads(subprocess.check_output(command))
    crates = {crate["id"]: crate for crate in metadata["packages"]}
    needs = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    found = [metadata["resolve"]["root"]]
    for crate in found:
        for need in needs[crate]:
            is_macro = any("proc-macro" in t["kind"] for t in crates[need["pkg"]]["targets"])
            ships = any(kind["kind"] is None for kind in need["dep_kinds"]) and not is_macro
            if ships and need["pkg"] not in found:
                found.append(need["pkg"])
    return sorted((crates[crate] for crate in found[1:]), key=lambda crate: crate["name"])


def notices(crate: dict) -> list[tuple[str, str]]:
    """The name and the text of each notice that a crate needs."""
    folder, name = Path(crate["manifest_path"]).parent, crate["name"]
    files = sorted(path for path in folder.iterdir() if re.match("licen[cs]e", path.name, re.I))
    if any("mit" in path.name.lower() for path in files):
        files = [path for path in files if "apache" not in path.name.lower()]
    found = [(name, path.read_text("utf-8")) for path in files]
    if name in BUNDLED:
        library, pattern = BUNDLED[name]
        (path,) = folder.glob(pattern)
        found.append((f"the {library} library", path.read_text("utf-8")))
    source = f"The crate holds no notice. Its licence is {crate['license']}: {crate['repository']}"
    return found or [(name, source)]


def main() -> None:
    users = defaultdict(dict)
    for crate in linked_crates():
        for name, text in notices(crate):
            users["\n".join(map(str.rstrip, text.strip("\n").splitlines()))][name] = None
    rule = "=" * 100
    sections = [f"{rule}\n{', '.join(names)}\n{rule}\n\n{text}\n" for text, names in users.items()]
    sys.stdout.buffer.write("\n".join([INTRODUCTION, *sections]).encode())


if __name__ == "__main__":
    main()
