"""Write a C++ file that compiles only as long as the public declarations of a checkout stay as they are.

It pins each function's parameters, defaults and result, each struct's fields in order, and each enumerator's value.

usage: declare.py CHECKOUT > declarations.cpp
"""

import json
import re
import subprocess
import sys

PRELUDE = """// Written by declare.py from the headers of this release.
#include <lamina/lamina.hpp>

#include <type_traits>

namespace lamina {

template <class T>
T any();

#define GIVES(call, ...) static_assert(std::is_same_v<decltype(call), __VA_ARGS__>)
#define COMPILES(...) static_assert(!std::is_same_v<decltype(__VA_ARGS__), struct Never>)

// clang-format off"""


def compiler(checkout, source, *flags):
    includes = [f"-I{checkout}/{module}/include" for module in ("core", "layers", "models", "io")]
    command = ["clang++-19", "-std=c++20", "-fsyntax-only", "-w", *includes, *flags, "-x", "c++", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def public_members(node):
    is_public = node.get("tagUsed") != "class"
    for member in node.get("inner", []):
        if member["kind"] == "AccessSpecDecl":
            is_public = member["access"] == "public"
        elif is_public and not member.get("isImplicit") and not member.get("explicitlyDeleted"):
            yield member


def value_of(node):
    return f"any<{node['type']['qualType']}>()"


def pin_function(node, scope):
    parameters = [item for item in node.get("inner", []) if item["kind"] == "ParmVarDecl"]
    signature, name = node["type"]["qualType"], node["name"]
    callee = {
        "CXXConstructorDecl": scope[:-2],
        "CXXMethodDecl": f"any<{'const ' * (') const' in signature)}{scope[:-2]}&>().{name}",
    }.get(node["kind"], scope + name)
    result = signature.partition("(")[0].strip()
    # A result that is itself a function cannot be told from the parameters in this spelling.
    has_plain_result = node["kind"] != "CXXConstructorDecl" and result.count("<") == result.count(">")
    for count in sorted({len(parameters), sum("init" not in item for item in parameters)}):
        call = f"{callee}({', '.join(map(value_of, parameters[:count]))})"
        yield f"GIVES(({call}), {result});" if has_plain_result else f"COMPILES({call});"
    if node["kind"] != "CXXConstructorDecl":
        yield f"COMPILES(&{scope}{name});"  # which a first overload would break


def pin(node, scope):
    kind, name = node["kind"], node.get("name", "")
    if kind in ("FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl"):
        yield from pin_function(node, scope)
    elif kind == "EnumDecl":
        for value, item in enumerate(item for item in node.get("inner", []) if item["kind"] == "EnumConstantDecl"):
            yield f"static_assert(static_cast<int>({scope}{name}::{item['name']}) == {value});"
    elif kind == "TypeAliasDecl":
        yield f"COMPILES(any<{scope}{name}>());"
    elif kind in ("NamespaceDecl", "CXXRecordDecl") and name != "detail":
        members = list(public_members(node))
        if fields := [member for member in members if member["kind"] == "FieldDecl"]:
            yield f"COMPILES({scope}{name}{{{', '.join(map(value_of, fields))}}});"
            designated = ", ".join(f".{field['name']} = {value_of(field)}" for field in fields)
            yield f"COMPILES({scope}{name}{{{designated}}});"
        for member in members:
            yield from pin(member, "" if name == "lamina" else f"{scope}{name}::")


def main(checkout):
    dump = compiler(
        checkout, "#include <lamina/lamina.hpp>", "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=lamina"
    ).stdout
    nodes = json.loads("[" + dump.replace("}\n{", "},{") + "]")
    pins = dict.fromkeys(line for node in nodes if node.get("name") == "lamina" for line in pin(node, ""))
    lines = [*PRELUDE.splitlines(), *(line for line in pins if "detail::" not in line and "Quirks" not in line)]
    lines += ["// clang-format on", "", "}  // namespace lamina"]
    # What does not compile even now names a type that only its own class knows, or the address of several overloads.
    while failed := set(
        map(
            int, re.findall(r"<stdin>:(\d+):\d+: error", compiler(checkout, "\n".join(lines), "-ferror-limit=0").stderr)
        )
    ):
        lines = [line for number, line in enumerate(lines, 1) if number not in failed]
    print("\n".join(lines))


if __name__ == "__main__":
    main(sys.argv[1])
