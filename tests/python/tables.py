"""tables.py LIBRARY: compares our lines and qualified names with the interpreter's, on its own library."""
import ctypes
import dis
import sys
import types
from pathlib import Path

ours = ctypes.CDLL(sys.argv[1])
ours.pl_python_line_at.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
ours.pl_qualify_python_name.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_uint32]
ours.pl_qualify_python_name.restype = ctypes.c_char_p
FORMAT = min(sys.version_info.minor - 9, 2)


def with_names(code):
    """Before 3.11, a function's qualified name is the constant that its maker loads after the code."""
    steps = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_CONST"]
    for inner, following in zip(steps, steps[1:] + [None]):
        if isinstance(inner, types.CodeType):
            yield inner, getattr(inner, "co_qualname", following)
            yield from with_names(inner)


def lines_of(code):
    if FORMAT:
        return {at: line for start, end, line in code.co_lines() for at in range(start, end, 2) if line is not None}
    starts, lines, line = dict(dis.findlinestarts(code)), {}, code.co_firstlineno
    for at in range(0, len(code.co_code), 2):
        line = lines[at] = starts.get(at, line)
    return lines


nr_lines = nr_names = 0
for name in ("argparse", "dataclasses", "enum", "functools", "typing", "asyncio/base_events", "unittest/mock"):
    source = (Path(dis.__file__).parent / f"{name}.py").read_bytes()
    as_on_windows = b"\xef\xbb\xbf" + source.replace(b"\n", b"\r\n")
    for code, qualified in with_names(compile(source, name, "exec")):
        table = code.co_linetable if FORMAT else code.co_lnotab
        for at, line in lines_of(code).items():
            found = code.co_firstlineno + ours.pl_python_line_at(FORMAT, table, len(table), at // 2)
            assert found == line, (name, code.co_name, at, found, line)
            nr_lines += 1
        # The bodies of classes have no such constant, and lambdas may lie in each other.
        if FORMAT < 2 and code.co_flags & 1 and not code.co_name.startswith("<"):
            for text in source, as_on_windows:
                found = ours.pl_qualify_python_name(text, len(text), code.co_name.encode(), code.co_firstlineno)
                assert found.decode() == qualified, (name, found, qualified)
            edited = ours.pl_qualify_python_name(source, len(source), b"renamed", code.co_firstlineno)
            assert edited == b"renamed", edited
            nr_names += 1
print(nr_lines, nr_names)
